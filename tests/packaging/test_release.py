"""The optimized builds that are given to users, with the unit tests run in each."""

import re

from shell import JOBS, run


def test_distcheck(clone):
    run(f"autoreconf --install && ./configure && make --jobs {JOBS} distcheck", clone())


def test_the_package_is_hardened_and_follows_debian_policy(clone):
    source = clone()
    run("dpkg-buildpackage --no-sign", source)
    run("lintian --fail-on error ../freshet_*.changes", source)

    run("dpkg -x ../freshet_*.deb ../root", source)
    program = run("readelf --wide --dynamic --dyn-syms --segments ../root/usr/bin/freshet", source)
    for mark in [r"Flags: NOW PIE", "GNU_RELRO", "__stack_chk_fail", r"__\w+printf_chk"]:
        assert re.search(mark, program), mark
