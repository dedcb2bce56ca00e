# Copies the manual page's template, and fills in the commands and flags from `program --help`.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    while (sub(/`/, "\\fB", text) && sub(/`/, "\\fR", text)) {
    }
    return text
}

# Removes the first word from `rest` and returns it, if it has this form.
function take(form,    word) {
    word = rest
    sub(/ .*/, "", word)
    if (word !~ form) {
        return ""
    }
    sub(/^[^ ]* */, "", rest)
    return word
}

function heading(name, argument) {
    return "\\fB" roff(name) "\\fR" (argument == "" ? "" : " \\fI" roff(argument) "\\fR")
}

# Fills `lines` with what follows "  prefix" in the command's help, and returns their number.
function read_help(command, prefix, lines,    call, line, count) {
    call = program " " command " --help"
    while ((call | getline line) > 0) {
        if (index(line, "  " prefix) == 1) {
            line = substr(line, length(prefix) + 3)
            sub(/^ */, "", line)
            lines[++count] = line
        }
    }
    if (close(call) != 0 || count == 0) {
        print "manual.awk: `" call "` shows no `" prefix "`" >"/dev/stderr"
        exit 1
    }
    return count
}

function write_flags(command,    lines, count, i, name) {
    count = read_help(command, "--", lines)
    for (i = 1; i <= count; i++) {
        rest = lines[i]
        name = "--" take(".")
        if (command == "" || (name != "--help" && name != "--version")) {
            print ".TP"
            print heading(name, take("^[A-Z][A-Z:=_]+$"))
            print "\\&" roff(rest)
        }
    }
}

function write_commands(wants_flags,    lines, count, i, name, usage) {
    count = read_help("", "freshet", lines)
    for (i = 1; i <= count; i++) {
        rest = lines[i]
        name = take("^[a-z]")
        usage = heading(name == "" ? "freshet" : "freshet " name, take("^[A-Z][A-Z]+$"))
        if (wants_flags) {
            print ".SS " usage "\n" roff(rest) "."
            write_flags(name)
        } else {
            print usage " [\\fIFLAG\\fR]..."
        }
    }
}

$0 == "@synopsis@" { write_commands(0); next }
$0 == "@commands@" { write_commands(1); next }
{ print }
