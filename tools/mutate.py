"""Put small faults into the proofs and the checker, one at a time, and list those that no test notices.

    python tools/mutate.py [FILE...]

A fault removes a `require` or one of its conditions, fixes a comparison's outcome, changes a constant, or drops a
radius or a term of a sum. The tests run once, to learn which reach which line. Each mutant then runs those that reach
it, in a forked copy of this process, so this needs Linux or macOS. harmless_mutants.toml explains survivors.
"""

import ast
import gc
import os
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from pathlib import Path
from types import CodeType, FunctionType

import pytest
from _pytest.runner import runtestprotocol

ROOT = Path(__file__).resolve().parents[1]
# For a file, or else for its folder. Whole continuous results would take too long for each mutant.
TESTS = {
    "checker": ["tests/checker", "tests/proof/test_exact_questions.py", "tests/problem/test_grid.py"],
    "proof": [
        *(
            f"tests/proof/test_{name}.py"
            for name in ("lemmas", "refusals", "exact_questions", "quadrature", "covariance", "remainder")
        ),
        "tests/checker/test_continuum.py",
    ],
} | {
    file: [f"tests/checker/test_{topic}.py" for topic in topics.split()]
    for topics, files in {
        "bounds": "checker/bounds checker/between proof/bounds proof/positive",
        "continuum": "checker/continuum checker/quadrature proof/continuum",
        "continuum observables": "checker/observables proof/variance",
        "expansion": "checker/expansion checker/lanczos proof/expansion",
        "matrix": "checker/matrix proof/semidefinite",
    }.items()
    for file in files.split()
}
SECONDS = 1  # of tests for a mutant that is listed as harmless; any other gets all that reach it
FUNCTIONS = defaultdict(list)  # that are loaded, by their file
OPPOSITES = {"upper": "lower", "lower": "upper", "abs_upper": "abs_lower", "abs_lower": "abs_upper"}


def faults(node, is_required):
    """Source text that may stand in place of this node."""
    match node:
        case (
            ast.Call(ast.Name("require"))
            | ast.Call(ast.Name("_same"))
            | ast.Call(ast.Attribute(attr="_assume"))
        ):
            return ["None"]
        case ast.Expr(ast.Call(ast.Name("require_kept" | "minimal_polynomial" | "whitener" | "check_keys"))):
            return ["pass"]
        case ast.Raise() | ast.AugAssign():
            return ["pass"]
        case ast.BoolOp(values=values):
            return [ast.unparse(ast.BoolOp(node.op, [v for v in values if v is not gone])) for gone in values]
        case ast.Compare(ops=[operator, *_]) if not is_required and not isinstance(
            operator, ast.Is | ast.IsNot
        ):
            return ["True", "False"]
        case ast.Constant(value) if type(value) is float:
            return [repr(value * 2)]
        case ast.Constant(value) if type(value) is int:
            return [repr(value - 1 if value else 1)]
        case ast.BinOp(left, ast.Add() | ast.Sub()):
            return [ast.unparse(left)]
        case ast.Call(ast.Name("widen") | ast.Attribute(attr="give_or_take"), [centre, _]):
            return [ast.unparse(centre)]
        case ast.Call(ast.Attribute(owner, "blurred" | "union")):
            return [ast.unparse(owner)]
        case ast.Call(ast.Attribute(owner, "rad")):
            return [f"0 * ({ast.unparse(node)})"]
        case ast.Call(ast.Attribute(owner, name)) if name in OPPOSITES:
            return [f"({ast.unparse(owner)}).{OPPOSITES[name]}()"]
    return []


def places(node, function="", is_required=False):
    """Each node inside a function, with that function's name. What `require` is given need not be made false."""
    if function and isinstance(node, ast.expr | ast.stmt):
        yield node, function, is_required
    if isinstance(node, ast.FunctionDef):
        children, function = node.body, function or node.name
    else:
        children = [] if isinstance(node, ast.JoinedStr | ast.Assert) else ast.iter_child_nodes(node)
        function = function or "lambda" * isinstance(node, ast.Lambda)
    is_condition = isinstance(node, ast.Call) and ast.unparse(node.func) == "require"
    for child in children:
        yield from places(child, function, is_condition or (is_required and isinstance(node, ast.BoolOp)))


def short(text):
    return text if len(text) < 40 else f"{text[:19]}…{text[-19:]}"


def mutants(path):
    """The name, the lines and the source of each. Line numbers stay as they are."""
    source, seen = path.read_bytes(), Counter()
    starts = [0, *(k + 1 for k, byte in enumerate(source) if byte == ord("\n"))]
    for node, function, is_required in places(ast.parse(source)):
        for fault in faults(node, is_required):
            start, end = (
                starts[node.lineno - 1] + node.col_offset,
                starts[node.end_lineno - 1] + node.end_col_offset,
            )
            gap = "\n" * (node.end_lineno - node.lineno)
            text = f"({fault}{gap})" if isinstance(node, ast.expr) else fault + gap
            name = f"{function}: {short(ast.unparse(node))} → {short(fault)}"
            seen[name] += 1
            name += f" #{seen[name]}" * (seen[name] > 1)
            yield name, range(node.lineno, node.end_lineno + 1), source[:start] + text.encode() + source[end:]


def install(path, source):
    """Give the functions that are already loaded their mutated code."""

    def nested(code):
        for part in code.co_consts:
            if isinstance(part, CodeType):
                yield from (part, *nested(part))

    codes = {
        (code.co_qualname, code.co_firstlineno): code for code in nested(compile(source, str(path), "exec"))
    }
    for module in list(sys.modules.values()):
        if getattr(module, "__file__", None) == str(path):
            for member in vars(module).values():
                getattr(member, "cache_clear", lambda: None)()
    for function in FUNCTIONS[str(path)]:
        function.__code__ = codes[function.__code__.co_qualname, function.__code__.co_firstlineno]


def fails(test):
    return any(report.failed for report in runtestprotocol(test, log=False))


class Mutation:
    """A pytest plugin."""

    def __init__(self, paths):
        self.paths, self.counts = paths, Counter()
        self.harmless = tomllib.loads((ROOT / "tools/harmless_mutants.toml").read_text(encoding="utf-8"))
        self.reaching, self.seconds = {str(path): defaultdict(set) for path in paths}, {}

    def survey(self, test):
        def trace(frame, event, argument):
            if (lines := self.reaching.get(frame.f_code.co_filename)) is not None:
                lines[frame.f_lineno].add(test)
                return trace

        start = time.process_time()
        sys.settrace(trace)
        failed = fails(test)
        sys.settrace(None)
        assert not failed, f"{test.nodeid} fails without any fault"
        self.seconds[test] = time.process_time() - start

    def killer(self, path, source, tests):
        """The first test that fails, hangs or crashes."""
        reader, writer = os.pipe()
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            install(path, source)
            for test in tests:
                os.write(writer, b".")
                signal.setitimer(signal.ITIMER_PROF, 1 + 3 * self.seconds[test])
                if fails(test):
                    os._exit(1)
            os._exit(0)
        os.close(writer)
        with os.fdopen(reader) as pipe:
            started = len(pipe.read())
        status = os.waitpid(child, 0)[1]
        assert started or not status, f"a mutant of {path} cannot be loaded"
        return tests[started - 1] if status else None

    def pytest_runtestloop(self, session):
        for test in session.items:
            self.survey(test)
        gc.collect()
        for function in gc.get_objects():
            if isinstance(function, FunctionType) and "<locals>" not in function.__qualname__:
                FUNCTIONS[function.__code__.co_filename].append(function)
        gc.freeze()
        culprit = self.killer(self.paths[0], self.paths[0].read_bytes(), session.items)
        assert not culprit, f"{culprit.nodeid} fails when it runs a second time"
        for path in self.paths:
            self.mutate(path)
        return True

    def mutate(self, path):
        file, kills, counts = f"{path.parent.name}/{path.name}", Counter(), Counter()
        harmless = {name for group in self.harmless.get(file, []) for name in group["mutants"]}
        for name, lines, source in mutants(path):
            reaching = set().union(*(self.reaching[str(path)][line] for line in lines))
            tests, spent = [], 0
            for test in sorted(
                reaching, key=lambda test: (self.seconds[test] / (1 + 20 * kills[test]), test.nodeid)
            ):
                tests += [test] * (spent < SECONDS or name not in harmless)
                spent += self.seconds[test]
            killer = self.killer(path, source, tests)
            kills[killer] += 1
            counts[outcome := "killed" if killer else "harmless" if name in harmless else "left"] += 1
            if outcome == "left":
                print(f"{file}:{lines[0]}: {name}", flush=True)
        print(f"{file}: {dict(counts)}", flush=True)
        self.counts += counts


def main(arguments):
    paths = [Path(name).resolve() for name in arguments]
    paths = paths or sorted([*ROOT.glob("refmem/checker/*.py"), *ROOT.glob("refmem/proof/*.py")])
    lists = (TESTS.get(f"{path.parent.name}/{path.stem}", TESTS[path.parent.name]) for path in paths)
    tests = sorted({str(ROOT / test) for listed in lists for test in listed})
    plugin = Mutation(paths)
    status = pytest.main([*tests, "-qqs", "--tb=no", "-p", "no:cacheprovider"], [plugin])
    print(f"{plugin.counts.total()} mutants: {dict(plugin.counts)}")
    return int(status or plugin.counts["left"] > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
