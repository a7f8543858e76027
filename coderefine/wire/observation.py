"""One input, and all that a caller could see of it."""

from typing import NamedTuple, Optional

from .values import Node


class Site(NamedTuple):
    """The start of a test's body, with its fixtures set up."""

    test: str
    inlined: tuple[str, ...] = ()  # fixtures that the steps make for themselves


class Input(NamedTuple):
    """Statements to run one by one, and the data that they name. A call is an input of one step."""

    data: Node  # a record of recipes, by variable
    steps: tuple[str, ...]
    seed: int  # for the clock, `random` and uuids
    items: int  # how many to take from a lazy result, which may be endless
    seconds: float  # of processor time for a step, past which it counts as hanging
    thorough: bool = False  # watch all of a large project's globals
    survey: bool = False  # also report what would help to vary this input
    is_hurried: bool = False  # its steps follow each other at once, and not a day apart
    is_digested: bool = False  # its facts are only to be told from others


class Raised(NamedTuple):
    type: str  # "module:Class"
    message: str
    cause: str
    on_purpose: bool  # by a `raise` or `assert` in the project, or a test's assertion
    bases: str = ""  # of a class of the project's: those that are not, which any caller may catch

    @property
    def name(self) -> str:
        return self.type.rpartition(":")[-1]

    @property
    def lineage(self) -> str:
        return self.type + f"({self.bases})" * bool(self.bases)


VARIABLE, ERROR = "variable", "error"  # any other kind of fact is a kind of effect


class Fact(NamedTuple):
    kind: str
    name: str
    view: str  # a value as JSON: most are equal in both trees, and so are never parsed
    place: str = ""  # an expression for it; a variable's is its name


# Why something is missing from an observation.
OPAQUE = "opaque"  # an object that hides its state
CLOSURE = "closure"  # a function made by changed code, which only calling it can show
ENDLESS = "endless"  # an iterator with more items than were taken
TOO_LARGE = "too-large"
UNWATCHED = "unwatched"  # an effect that no kind of effect can read


class BlindSpot(NamedTuple):
    why: str
    what: str
    fact: str = ""  # the name of the fact that it is missing from
    probe: int = -1  # of a closure's entry


class Moment(NamedTuple):
    """How things stand after a step."""

    raised: Optional[Raised]
    facts: tuple[Fact, ...]
    blind_spots: tuple[BlindSpot, ...]
    touched: bool  # whether changed code ran


class Hidden(NamedTuple):
    """A digest of private state. One that differs between the trees is a lead."""

    owner: str  # "module:Class", or "module:" for a global
    name: str
    digest: str


class Comparison(NamedTuple):
    """Two numbers that changed code compared."""

    left: float
    right: float


class Approach(NamedTuple):
    """How near the two sides of a comparison came: two numbers, or a text and those wanted."""

    probe: int
    distance: float
    numbers: Optional[Comparison] = None
    text: str = ""
    wanted: tuple[str, ...] = ()


class Survey(NamedTuple):
    given: Optional[Node] = None  # the plain data that the steps found at their site
    edits: tuple[str, ...] = ()  # statements that change something which the steps read
    comparisons: tuple[Comparison, ...] = ()
    entries: Optional[Node] = None  # a list: texts and integers in tables that changed code reads


class Read(NamedTuple):
    """A request to a server that changes nothing there."""

    step: int
    target: str


# How an observation can end early.
HUNG, DIED, NOT_RUN, FORGED = "hung", "died", "not run", "forged"
UNBUILT, ASSUMED_AWAY, BAD_ASSUMPTION, DENIED = "unbuilt", "assumed", "bad assumption", "denied"


class Observation(NamedTuple):
    moments: tuple[Moment, ...] = ()  # one for each step
    # After the last step: everything at hand; then, if that leaves more to learn, the same with
    # iterators used up and objects asked what they hold.
    ending: tuple[Moment, ...] = ()
    hidden: tuple[Hidden, ...] = ()
    reached: tuple[int, ...] = ()  # probes
    seconds: float = 0.0
    building_seconds: float = 0.0
    spent: float = 0.0  # seconds in all, with those of observing it
    waited: float = 0.0  # for servers, and in sleeps that were skipped but would be timed
    builds_changed: bool = False  # whether changed code ran while the data was built
    grew: int = 0  # bytes by which the process's peak memory did
    queries: int = 0
    reads: tuple[Read, ...] = ()
    stopped: str = ""
    detail: str = ""  # of why it stopped
    survey: Optional[Survey] = None
    approaches: tuple[Approach, ...] = ()
