"""Random PromQL within the subset that freshet evaluates."""

LABELS = ("zone", "model")
ARITHMETIC = ("+", "-", "*", "/", "%", "^", "atan2")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
AGGREGATIONS = ("sum", "avg", "min", "max", "count", "group", "stddev", "stdvar")


class Expressions:
    """Over `alpha` and `beta` by zone and model, `gamma` by zone, and `buckets` by zone and le.

    Prometheus leaves the order of sums and of ties open, and its versions round differently. So
    an inexact value is rounded to a binary fraction before anything else is computed from it, and
    `topk` ranks only selectors, whose values differ.
    """

    def __init__(self, random):
        self.random = random

    def pick(self, *choices):
        return self.random.choice(choices)

    def labels(self):
        return ", ".join(self.random.sample(LABELS, self.random.randrange(3)))

    def selector(self):
        matchers = ("", "", "", 'zone="a"', 'zone!="b"', 'zone=~"a|c"', 'model!~"x.*"', 'model=""')
        return f"{self.pick('alpha', 'beta', 'gamma')}{{{self.pick(*matchers)}}}"

    def scalar(self, depth):
        if depth > 0 and self.random.random() < 0.3:
            return f"scalar({self.vector(depth - 1)})"
        return self.pick("0", "1", "2", "-3", "0.5", "1e1", "0x10", "(1 + 2 * 3)", "(1 < bool 2)")

    def vector(self, depth):
        if depth == 0:
            return self.selector()
        forms = (self.with_scalar, self.with_vector, self.set, self.aggregation, self.call)
        return self.pick(*forms)(depth - 1)

    def operator(self):
        comparison = self.pick(*COMPARISONS)
        arithmetic = self.pick(*ARITHMETIC)
        return self.pick(arithmetic, self.pick(*"+-*"), comparison, f"{comparison} bool")

    def with_scalar(self, depth):
        left, right = self.random.sample([self.vector(depth), self.scalar(depth)], 2)
        return exact(f"({left}) {self.operator()} ({right})")

    def matching(self):
        return self.pick("", f"on ({self.labels()})", f"ignoring ({self.labels()})")

    def with_vector(self, depth):
        many, other, operator = self.vector(depth), self.vector(depth), self.operator()
        one = f"max by (zone) ({other})"
        return exact(
            self.pick(
                f"{many} {operator} {other}",
                f"{many} {operator} {self.matching()} {other}",
                f"{many} {operator} on (zone) group_left () {one}",
                f"{one} {operator} ignoring (model) group_right () {many}",
                f'gamma {operator} on (zone) group_left (model) beta{{model="x"}}',
            )
        )

    def set(self, depth):
        operator = self.pick("and", "or", "unless")
        return f"({self.vector(depth)} {operator} {self.matching()} {self.vector(depth)})"

    def aggregation(self, depth):
        grouping = self.pick("", f"by ({self.labels()})", f"without ({self.labels()})")
        vector = self.vector(depth)
        return self.pick(
            exact(f"{self.pick(*AGGREGATIONS)} {grouping} ({vector})"),
            exact(f"{self.pick(*AGGREGATIONS)} ({vector}) {grouping}"),
            exact(f"quantile {grouping} ({self.pick(0, 0.25, 0.5, 1)}, {vector})"),
            f"{self.pick('topk', 'bottomk')} {grouping} ({self.pick(1, 2, 9)}, {self.selector()})",
        )

    def call(self, depth):
        vector, scalar = self.vector(depth), self.scalar(0)
        return self.pick(
            f"{self.pick('abs', 'ceil', 'floor', 'round', 'absent', '-')}({vector})",
            exact(f"sqrt(abs({vector}))"),
            f"round({vector}, {self.pick(0.5, 2, 8)})",
            f"{self.pick('clamp_min', 'clamp_max')}({vector}, {scalar})",
            f"clamp({vector}, {scalar}, {self.scalar(0)})",
            f"vector({self.scalar(depth)})",
            f'label_replace({vector}, "{self.pick("model", "tier")}", "z-$1", "zone", "(a|b)")',
            exact(f"histogram_quantile({self.pick(0.1, 0.5, 0.95)}, buckets)"),
        )


def exact(expression):
    """The odd offset keeps values off the ties of rounding. A filter loses its metric name."""
    return f"(round(clamp({expression}, -1e6, 1e6) + 0.000123, 0.0009765625))"
