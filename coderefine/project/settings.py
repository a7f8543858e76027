"""Each field of Options as a user meets it: its flag, its help and the values that it takes."""

from dataclasses import dataclass

from coderefine.errors import CoderefineError
from coderefine.options import FEEDBACKS, PROMPT_STYLES, SEARCHES, TOKEN_CAP_NAMES, WAIVERS

_LARGEST = 2.0**64


@dataclass(frozen=True)
class Setting:
    name: str
    metavar: str
    help: str
    kind: type = str  # str, int, float, bool, or tuple for a repeatable string
    choices: tuple[str, ...] = ()
    low: float = 0
    high: float = _LARGEST

    @property
    def key(self) -> str:
        return "from" if self.name == "start" else self.name.replace("_", "-")

    def check(self, value: object, place: str) -> object:
        """The value as Options holds it. `place` says where it was given."""
        if self.kind is tuple:
            items = [value] if isinstance(value, str) else value
            if not isinstance(items, list | tuple) or not all(isinstance(x, str) for x in items):
                raise self._wrong(value, place, "a list of strings")
            if self.choices:
                items = [word.strip() for item in items for word in item.split(",")]
            return tuple(self._choice(item, place) for item in items)
        if self.kind in (int, float):
            number = value if type(value) in (int, self.kind) else None
            if not isinstance(number, int | float) or not self.low <= number <= self.high:
                limit = f"to {self.high:g}" if self.high < _LARGEST else "up"
                what = "a whole number" if self.kind is int else "a number"
                raise self._wrong(value, place, f"{what} from {self.low:g} {limit}")
            return number
        if not isinstance(value, self.kind):
            raise self._wrong(value, place, "true or false" if self.kind is bool else "a string")
        return self._choice(value, place) if isinstance(value, str) else value

    def parse(self, text: str, place: str) -> object:
        """As `check`, for the text of a flag or an environment variable."""
        value: object = text
        if self.kind is bool:
            value = {"1": True, "true": True, "0": False, "false": False}.get(text.lower(), text)
        elif self.kind in (int, float):
            try:
                value = self.kind(text)
            except ValueError:
                value = text
        return self.check(value, place)

    def _choice(self, value: str, place: str) -> str:
        if self.choices and value not in self.choices:
            raise self._wrong(value, place, "one of " + ", ".join(self.choices))
        return value

    def _wrong(self, value: object, place: str, wanted: str) -> CoderefineError:
        return CoderefineError(f"{place} must be {wanted}, not {value!r:.80}.")


RUNNING = (
    Setting("python", "EXE", "the project's interpreter (default: its .venv or the like)"),
    Setting("sandbox", "", "auto never means none", choices=("auto", "native", "docker", "none")),
    Setting("image", "NAME", "a Docker image that has the project's dependencies"),
    Setting("base_image", "NAME", "what to build that image on, if none is named"),
    Setting("env", "NAME[=VALUE]", "a variable that the project's code needs; repeatable", tuple),
    Setting("readable", "PATH", "let that code read a link's goal or a .env; repeatable", tuple),
    Setting("service", "postgres|'COMMAND'", "a server that the tests need; repeatable", tuple),
    Setting("tests", "PATH", "run only these tests; repeatable", tuple),
    Setting("workload", "'SCRIPT ARGS'", "a program whose whole run decides what is faster"),
)
JUDGING = (
    Setting("call", "'f(...)'", "an example call; repeatable", tuple),
    Setting("assume", "EXPR", "judge only inputs on which this holds; repeatable", tuple),
    Setting("allow", "LIST", "differences to accept: " + ", ".join(WAIVERS), tuple, WAIVERS),
    Setting("float_tolerance", "X", "relative error that --allow rounding accepts", float, high=1),
    Setting("min_speedup", "X", "the least gain worth keeping", float, low=1),
    Setting("private", "PATTERN", "files or names that no user relies on; repeatable", tuple),
    Setting("compare_seconds", "N", "time for the search for a difference", float, low=1),
    Setting("seed", "N", "repeat a run's inputs and choices", int),
)
SAME = Setting("same", "", "ask only for the same behaviour, whatever the speed", bool)
MODEL = (
    Setting("model", "NAME", "none, local, local:REPO, local:FILE.gguf, or an endpoint's model"),
    Setting("base_url", "URL", "an OpenAI-compatible endpoint"),
    Setting("model_command", "CMD", "a program that reads a prompt on stdin and prints a reply"),
    Setting("agent_command", "CMD", "a coding agent that edits a scratch copy, with no sandbox"),
    Setting("critic_model", "NAME", "a second model, for the critique"),
    Setting("model_timeout", "SECONDS", "how long to wait for one reply", float, low=0.001),
    Setting("temperature", "X", "sampling temperature (default: the server's)", float, high=2),
    Setting("reasoning_effort", "LEVEL", "how much a model may think, such as none, low or high"),
    Setting("context_tokens", "N", "the model's context size", int, low=1),
    Setting("reply_tokens", "N", "the longest reply", int, low=1),
    Setting("token_cap_name", "", "the request field for that limit", choices=TOKEN_CAP_NAMES),
    Setting("prompts", "FOLDER", "templates that replace the built-in prompts"),
    Setting("prompt_style", "", "compact suits small models", choices=PROMPT_STYLES),
    Setting("show_prompts", "", "print every request and reply", bool),
    Setting("record", "FILE", "save the model's replies"),
    Setting("replay", "FILE", "repeat a run from saved replies, with no model"),
)
_FOR_PROPOSING = ("agent_command", "critic_model", "prompt_style")
SCENARIO_MODEL = tuple(setting for setting in MODEL if setting.name not in _FOR_PROPOSING)
FUNCTION_MODEL = tuple(setting for setting in MODEL if setting.name != "agent_command")
SEARCH = (
    Setting("goal", "", "what to improve", choices=("speed", "readability")),
    Setting("rules", "", "try the built-in rules' rewrites first", bool),
    Setting("rounds", "N", "rounds for each target", int, high=100),
    Setting("samples", "K", "candidates in each round", int, low=1, high=16),
    Setting("search", "", "which candidate the next round starts from", choices=SEARCHES),
    Setting("feedback", "", "what the model is told of its last candidate", choices=FEEDBACKS),
    Setting("score_threshold", "N", "stop once a kept candidate scores this", int, low=1, high=10),
    Setting("max_seconds", "SECONDS", "time limit for each target", float),
    Setting("max_tokens", "N", "token limit for each target", int),
    Setting("climb_seconds", "SECONDS", "time limit for all the steps of a climb", float),
    Setting("start", "FILE", "start from this candidate or diff, and repair it"),
)
EXCLUDE = Setting("exclude", "GLOB", "leave out these paths or PATH::NAME; repeatable", tuple)
TOP = Setting("top", "N", "how many functions of the ranking to take; 0 for all", int)
JOBS = Setting("jobs", "N", "targets to work on at once", int, low=1, high=64)
BUDGET = Setting("budget", "SECONDS", "pass after this long, naming what was left out", float)

SETTINGS = {
    setting.name: setting
    for setting in (*RUNNING, *JUDGING, SAME, *MODEL, *SEARCH, EXCLUDE, TOP, JOBS, BUDGET)
}
