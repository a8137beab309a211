"""The lines that wake each parser. All are searched for at once, so one more tool costs nothing.

A mark must be narrow: each line that has one is read by Python, many times slower than noise.
It is compiled by both `re` and Rust's engine (search.py), so it cannot look ahead or behind.
"""

from typing import NamedTuple


class Marks(NamedTuple):
    # How the line starts, after any indentation. Each begins with one character, or one escape.
    start: tuple[str, ...] = ()
    # The ends of file names (each of one length), and what follows their `:line:column`.
    position: tuple[tuple[str, ...], str] | None = None
    # The same, and what follows their colon.
    after_file: tuple[tuple[str, ...], str] | None = None
    # What follows any colon.
    colon: tuple[str, ...] = ()


def _files(extensions: str) -> tuple[str, ...]:
    return tuple(rf"\.{extension}" for extension in extensions.split())


_SCRIPT = r"\.[cm]?[jt]sx?"
_TIME = r"\d\d(?:[^\w\n]{1,3}[AP]M)?(?:\]| -) "
_RUFF_RULE = r"(?:[A-Z]{1,5}\d{3,4} |SyntaxError: |[a-z]++(?:-[a-z0-9]++)++: )"
_PYTEST_TOTALS = r"[a-z][a-z\d ,]{4,200} in \d+\.\d+ ?s"

# Keys name a module of tools/ and its class. Of two parsers that read the same run, the first is believed.
PARSERS = {
    "next.Next": Marks(
        start=(
            r"▲ Next\.js \d",
            r"Creating an optimized production build \.",
            r"info +- Creating an optimized",
            r"- info Creating an optimized",
            r"Running TypeScript \.",
            r"Failed to compile\.",
            r"⚠ Compiled with warnings",
            r"Error: Turbopack build failed",
            r"Turbopack build encountered",
            r"Error occurred prerendering page",
            r"> Build (?:error occurred|failed because of webpack)",
            r"Route \((?:app|pages)\)",
            r"Page +Size +First Load",
            r"\d\d*+:\d++  (?:Error|Warning): ",
        )
    ),
    "tsc.Tsc": Marks(
        start=(r"error TS\d",),
        position=(("",), r" - (?:error|warning) TS\d"),
        colon=(
            r" (?:error|warning) TS\d",
            _TIME + r"(?:Starting compilation in|File change detected\. S|Found \d+ errors?\. W)",
        ),
    ),
    "eslint.Eslint": Marks(
        start=(
            r"\d\d*+:\d++ ++(?:error|warning)  ",
            r"✖ \d+ problems? \(",
            r"/[^\n]*?(?:\[(?:Error|Warning)[\]/]|\(\d+,\d+\): (?:error|warning) )",
        ),
        colon=(r" line \d+, col \d+, (?:Error|Warning) - ",),
    ),
    "eslint.EslintJson": Marks(start=(r'\[\{"filePath":"', r'\{"results":\[\{"filePath":"')),
    "eslint.EslintTap": Marks(start=(r"not ok \d+ - /",)),
    "eslint.EslintCheckstyle": Marks(start=(r"<\?xml [^>\n]*\?><checkstyle ",)),
    "jest.JestJson": Marks(start=(r'\{"num(?:Failed|Total)TestSuites":', r'"numTotalTestSuites": ')),
    "vitest.Vitest": Marks(
        start=(
            r"RUN  v\d",
            r"DEV  v\d",
            r"RERUN  ",
            r"⎯(?:⎯)++ (?:Failed|Unhandled|Uncaught|Startup) ",
            r"FAIL [^\n]*?(?: > | \[ )",
            r"Test Files  [\dn]",
            r"ERROR: Coverage for ",
            *(rf"{sign} [^\n]*?{_SCRIPT} +\(\d" for sign in "✓❯↓"),
            r"× [^\n]*\dms",
            r"::error file=[^\n]*?,column=",
        )
    ),
    "vitest.VitestTap": Marks(start=(r"not ok \d+ - ", r"ok \d+ - [^\n]*? # (?:time=|SKIP|TODO)")),
    "jest.Jest": Marks(
        start=(
            rf"PASS [^\n]*?{_SCRIPT}(?: \(|$)",
            rf"FAIL [^\n]*?{_SCRIPT}(?: \(|$)",
            r"● [^ ]",
            r"Test Suites: \d",
            r"Summary of all failing tests",
            r"Jest: [^\n]*?threshold",
            r"Watch Usage",
            r"::group::Errors thrown in ",
        )
    ),
    "playwright.PlaywrightJson": Marks(start=(r'"config": \{$',)),
    "playwright.Playwright": Marks(
        start=(
            r"Running \d+ tests? using \d",
            r"\d\d*+(?:\) [^\n]*?:\d+ › | (?:failed|flaky|skipped|interrupted|did not run)$| passed \(\d)",
            r"\d\d*+ errors? w(?:as|ere) not a part of any test",
            r"::notice title=🎭",
            r"::error file=[^\n]*?::  \d+\) ",
            r"at [^\n(]*?\.(?:spec|test)\.\w+:\d+$",
        )
    ),
    "node_test.NodeTap": Marks(start=(r"not ok \d+ - ", r"# tests \d+$")),
    "node_test.NodeSpec": Marks(
        start=(
            r"✖ (?:failing tests:|[^\n]*?\.\d+ms\))",
            r"ℹ tests \d",
            r"test at [^\n]*:\d+$",
            r"Failed tests:$",
            r"Restarted at \d",
        )
    ),
    "junit.Junit": Marks(start=(r"<testsuites[ >]",)),
    "ruff.Ruff": Marks(
        start=(
            r"--> [^\n]*?\.(?:pyi?|ipynb|toml|md):",
            rf"\d\d*+:\d++ ++{_RUFF_RULE}",
            r"Found \d+ errors?(?:\.$| \(\d+ fixed)",
            r"All checks passed!$",
            r"Would reformat: ",
            r"##vso\[task\.logissue ",
        ),
        position=(_files("py pyi toml"), rf" (?:{_RUFF_RULE}|\[(?:[A-Z]+\d+|invalid-syntax)\] )"),
        colon=(
            rf"cell \d+:\d+:\d+: {_RUFF_RULE}",
            _TIME + r"(?:Starting linter in|File change detected\.\.|Found \d+ errors?\. W)",
        ),
    ),
    "ruff.RuffJson": Marks(start=(r'\{"cell":', r'\{"code":(?:null|"\w+"),"end_location"', r'"cell": [n\d]')),
    "ruff.RuffGitlab": Marks(start=(r'"check_name": "(?:[A-Z]{1,5}\d{3,4}|invalid-syntax|syntax-error)",',)),
    "ruff.RuffReviewdog": Marks(start=(r'"diagnostics": \[$',)),
    "sarif.Sarif": Marks(start=(r'"\$schema": "[^"\n]*sarif', r'\{"\$schema": ?"[^"\n]*sarif')),
    "mypy.Mypy": Marks(
        start=(r"Found \d+ errors? in \d+ files? \(", r"Success: no issues found in \d"),
        position=(_files("py pyi"), r" (?:error|warning):(?: |$)"),
        after_file=(_files("py pyi"), " error: "),
    ),
    "mypy.MypyJson": Marks(start=(r'\{"file": "[^"\n]*\.pyi?", "line": ',)),
    "pytest.Pytest": Marks(
        start=(
            r"==*+ (?:test session starts|[A-Z]{6,9} =|short test summary|warnings summary)",
            rf"==*+ (?:no tests ran|\d+ {_PYTEST_TOTALS})",
            rf"\d\d*+ {_PYTEST_TOTALS}",
            r"no tests ran in \d",
            r"__*+ [^\n]* _++$",
            r"--*+ Captured ",
            r"FAILED [^\n]*?(?:::|\.py)",
            r"SUBFAILED[^\n]*?::",
            r"ERROR [^\s:]*?(?:::|\.py)",
            r"FAIL Required test coverage",
            r"ImportError while loading conftest '",
            *(rf"{first}[.FEsxXR]*+ ++\[[ \d]{{3}}%\]" for first in (r"\.", *"FEsxX")),
        ),
        after_file=(_files("py"), r":[^\n]{1,300}? (?:FAILED|ERROR)"),
    ),
    "cargo_build.CargoBuild": Marks(
        start=(
            r"--> [^\n]*?(?:\.rs|Cargo\.toml):\d",
            r"error(?:\[E\d{4}\]: |: (?:could not (?:compile|find) `|linking with `|no matching package))",
            r"error: failed to (?:select a version|(?:parse|load) manifest|run custom build|get `)",
            r"Finished `?\w+`? (?:profile )?\[",
        ),
        position=(_files("rs"), r" (?:error|warning)[:\[]"),
    ),
    "cargo_build.CargoJson": Marks(start=(r'\{"reason":"compiler-message"',)),
    "cargo_test.CargoTest": Marks(
        start=(
            r"Running (?:unittests )?[^\n]*?\.rs \(",
            r"running \d+ tests?$",
            r"test (?:result: (?:ok|FAILED)\. \d|[^\n]* \.\.\. FAILED$)",
            r"---- [^\n]* stdout ----$",
            r"thread '[^\n]*?' (?:\(\d+\) )?(?:panicked at|has overflowed)",
            r"failures:$",
            r"successes:$",
            r"error: test failed, to rerun pass ",
        )
    ),
    "gcc.Gcc": Marks(
        start=(
            r"\d\d*+ (?:errors?|warnings?)(?: and \d+ errors?)? generated",
            r"c(?:c1|c1plus|ollect2|c|\+\+|lang[+\d-]*): (?:fatal )?error: ",
            r"g(?:cc|\+\+)[\d-]*: (?:fatal )?error: ",
        ),
        position=(
            # The C++ library's headers have no extension.
            (*_files("[chCHmSsyl] cc hh mm cu [chit]pp [ch]xx tcc in[clo] def"), r"[^.\n]{7}"),
            r" (?:fatal error|error|warning): ",
        ),
        colon=(r" (?:undefined reference to|multiple definition of) ",),
    ),
    "gcc.GccJson": Marks(start=(r'\[\{"kind": "',)),
}
