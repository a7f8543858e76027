"""Every setting of a run. Flags, configuration keys and API arguments share these names."""

from dataclasses import dataclass, field

WAIVERS = (
    "rounding",
    "numeric-types",
    "messages",
    "fewer-callback-calls",
    "missing-tests",
    "concurrency",
)
SEARCHES = ("greedy", "always", "anneal")
FEEDBACKS = ("both", "execution", "self", "generic", "none")
PROMPT_STYLES = ("auto", "full", "compact")
TOKEN_CAP_NAMES = ("auto", "max_tokens", "max_completion_tokens", "none")


@dataclass(frozen=True, kw_only=True)
class Options:
    # Where code runs.
    python: str | None = None
    sandbox: str = "auto"
    image: str | None = None
    base_image: str | None = None  # what the project's image is built on, without `image`
    env: tuple[str, ...] = field(default=(), repr=False)  # NAME or NAME=VALUE; may hold secrets
    readable: tuple[str, ...] = ()
    service: tuple[str, ...] = ()

    # Where inputs come from.
    tests: tuple[str, ...] = ()
    workload: str | None = None
    call: tuple[str, ...] = ()
    assume: tuple[str, ...] = ()
    seed: int = 0

    # What is kept.
    goal: str = "speed"
    same: bool = False
    allow: tuple[str, ...] = ()
    float_tolerance: float = 1e-9
    min_speedup: float = 1.10
    private: tuple[str, ...] = ()
    compare_seconds: float = 60.0

    # Who proposes.
    model: str | None = None
    base_url: str | None = None
    rules: bool = True
    critic_model: str | None = None
    model_command: str | None = None
    agent_command: str | None = None
    record: str | None = None
    replay: str | None = None

    # How a model is asked. None leaves the choice to coderefine or to the server.
    prompts: str | None = None  # a folder of templates that replace ours
    prompt_style: str = "auto"
    show_prompts: bool = False
    context_tokens: int | None = None
    reply_tokens: int | None = None
    token_cap_name: str = "auto"
    temperature: float | None = None
    reasoning_effort: str | None = None
    model_timeout: float | None = None

    # The search.
    rounds: int = 3
    search: str = "greedy"
    samples: int = 1
    feedback: str = "both"
    score_threshold: int = 8
    max_seconds: float | None = None  # for each target, as is max_tokens
    max_tokens: int | None = None
    climb_seconds: float | None = None
    start: str | None = None  # --from

    # Whole projects.
    top: int = 10
    exclude: tuple[str, ...] = ()
    jobs: int = 1
    budget: float = 10.0  # seconds, for the hook

    @property
    def tells_measurements(self) -> bool:
        """Whether `feedback` lets an author see what was measured."""
        return self.feedback in ("both", "execution")

    @property
    def asks_critique(self) -> bool:
        return self.feedback in ("both", "self")
