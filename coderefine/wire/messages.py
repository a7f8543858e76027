"""Requests that the host makes of a guest, each followed by its replies."""

from typing import Any, NamedTuple, Optional

from .observation import Site
from .values import Node

# What a probe marks.
STATEMENT, EXPRESSION, ELSE, ENTRY, COMPARE = "statement", "expression", "else", "entry", "compare"
CAUGHT = "caught"  # an error that leaves the body of a `with`


class Span(NamedTuple):
    line: int
    column: int
    end_line: int
    end_column: int

    @classmethod
    def of(cls, node: Any) -> "Span":
        return cls(node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)


class Probe(NamedTuple):
    """A place in the project whose running is noticed. Its number is its place in the set-up."""

    path: str
    span: Span
    kind: str
    touches: bool = True  # whether running it is running the patch
    records: str = ""  # the function whose calls are recorded here
    assumes: tuple[str, ...] = ()  # what its arguments must satisfy
    is_aimed: bool = False  # whether every input tells how near this comparison's sides came


class Setup(NamedTuple):
    """The first thing that a guest is told."""

    root: str  # the user's tree
    copy: str
    scratch: str
    front: tuple[str, ...]  # folders to put before the interpreter's own
    back: tuple[str, ...]
    changed: tuple[str, ...] = ()  # paths
    probes: tuple[Probe, ...] = ()
    private: tuple[str, ...] = ()  # classes, as "path::Class", that the user calls private
    rebound: tuple[str, ...] = ()  # globals that the project or its tests assign to
    withheld: tuple[str, ...] = ()  # the user's environment variables that the guest lacks
    postgres_port: int = 0  # of the server that `--service postgres` started
    converted: tuple[str, ...] = ()  # attributes, as "path::Class.name", that may be properties
    is_spare: bool = False  # then only a `def`'s entry is probed, since others slow a long loop


class Module(NamedTuple):
    path: str
    names: tuple[str, ...]  # that it may be imported by, the likeliest first


class Failure(NamedTuple):
    """The project's own code raised."""

    type: str
    text: str
    missing: tuple[str, ...] = ()  # withheld variables that it had asked for


class Fault(NamedTuple):
    """The guest's own code raised."""

    text: str


# Running the project's scripts as they are.


class RunTests(NamedTuple):
    paths: tuple[str, ...]
    only: Optional[tuple[str, ...]] = None
    skip: tuple[str, ...] = ()
    doctests: tuple[Module, ...] = ()
    functions: tuple[str, ...] = ()  # doctests run only if they speak of one of these
    has_tests: bool = True
    record: bool = False
    profile: bool = False
    is_probed: bool = True
    repeats: int = 0  # run each test up to so many times, until its outcome changes


class TestStarted(NamedTuple):
    test: str


PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


class TestEnded(NamedTuple):
    test: str
    outcome: str
    message: str
    seconds: float
    reached: tuple[int, ...]
    by_assertion: bool = False
    variables: tuple[str, ...] = ()  # withheld ones that it asked for
    files: tuple[str, ...] = ()  # that it could not read
    denied: tuple[str, ...] = ()


class NotCollected(NamedTuple):
    path: str  # empty if no test could run
    failure: Failure


class ExpectWorkload(NamedTuple):
    """Load what running one takes, so that the guest is idle by the time another is timed."""


class RunWorkload(NamedTuple):
    argv: tuple[str, ...]
    record: bool = False
    profile: bool = False
    counts_queries: bool = False
    core: Optional[int] = None
    is_brief: bool = False  # large calls are not recorded
    is_hurried: bool = False  # whether its clocks run fast, which shows what depends on them
    notes_preloaded: bool = False
    pays_for: tuple[str, ...] = ()  # preloaded modules, whose import is added to its time


class WorkloadEnded(NamedTuple):
    seconds: float
    memory: int
    output: str  # with the files that it wrote, and their digests
    queries: int
    reached: tuple[int, ...]
    stored: tuple[tuple[str, str], ...] = ()  # each table that it leaves, and a digest of it
    preloaded: tuple[str, ...] = ()  # modules that it imported, which the guest already had


class RunCode(NamedTuple):
    """Record the calls that this code makes, in a module's namespace."""

    module: Module
    code: str


class Recorded(NamedTuple):
    function: str
    arguments: Optional[Node]  # None if they cannot be rebuilt
    history: Optional[Node]  # the calls that made its `self`


class Imported(NamedTuple):
    path: str
    name: str
    search_path: tuple[str, ...]


class Spent(NamedTuple):
    path: str
    line: int
    seconds: float


# What importing a module does and offers.


class Inspect(NamedTuple):
    module: Module
    lines: tuple[int, ...] = ()  # of its top level, to learn if they run
    expected: tuple[str, ...] = ()  # names that a module's `__getattr__` is asked for


class Parameter(NamedTuple):
    name: str
    kind: int  # as in `inspect.Parameter`
    default: Optional[str]  # a digest


class Offer(NamedTuple):
    """A name of a module, or a member of one of its classes."""

    name: str
    home: str  # the module that defines it; empty for data
    parameters: Optional[tuple[Parameter, ...]]
    is_async: bool = False
    bases: tuple[str, ...] = ()  # of a class, at any remove, as "module:Class"
    definition: tuple[str, ...] = ()  # the names of its code, and of all that this wraps


class Global(NamedTuple):
    path: str
    module: str
    name: str
    view: str


class Trait(NamedTuple):
    """Something that callers can tell about a name without running the project's code."""

    name: str
    words: str
    expression: str
    view: str
    may_become: Optional[str]  # a view
    is_proof: bool = True  # whether a change in it is surely one in behaviour


class Inspected(NamedTuple):
    name: str
    offers: tuple[Offer, ...]
    globals: tuple[Global, ...]  # of every module of the project that the import loaded
    output: str
    reached: tuple[int, ...] = ()
    traits: tuple[Trait, ...] = ()
    lines: tuple[int, ...] = ()  # those asked about that ran
    loaded: tuple[str, ...] = ()  # the paths of the project's modules


# Becoming ready to run inputs. After either of these, a guest forks from the loaded state.


class Load(NamedTuple):
    modules: tuple[Module, ...]
    search_path: tuple[str, ...] = ()


class Cost(NamedTuple):
    module: str
    seconds: float  # of its own body


class Loaded(NamedTuple):
    modules: tuple[Imported, ...]
    costs: tuple[Cost, ...]
    memory: int  # the process's peak, in bytes


class Collect(NamedTuple):
    paths: tuple[str, ...]
    tests: tuple[str, ...]


class Definition(NamedTuple):
    name: str
    path: str
    line: int


SET_UPS = ("setUp", "asyncSetUp", "setup_method")  # methods that count as fixtures
CLASS_SET_UPS = ("setUpClass", "setup_class")


class Fixture(NamedTuple):
    definition: Definition
    needs: tuple[str, ...]
    is_simple: bool  # made in one way
    is_shared: bool = False  # made once for several tests


class Collected(NamedTuple):
    test: str
    path: str
    owner: str  # its class
    body: Definition
    fixtures: tuple[Fixture, ...]


# Learning about functions and classes.


class Hint(NamedTuple):
    """One form that a value may have. `item` and each field allow any of their hints."""

    tag: str
    detail: Any = None
    item: Optional[tuple["Hint", ...]] = None
    fields: Optional[tuple["Field", ...]] = None
    values: Optional[Node] = None  # the choices


class Field(NamedTuple):
    name: str
    hints: Optional[tuple[Hint, ...]]  # None where nothing is known
    required: bool = True
    default: Optional[Node] = None  # a list of the one value


FUNCTION, METHOD, CLASS_METHOD, PROPERTY, SETTER = (
    "function",
    "method",
    "class",
    "property",
    "setter",
)


# Special methods whose other operand is often an object of the same class.
OPERATORS = (
    *("__eq__", "__lt__", "__le__", "__gt__", "__ge__", "__add__", "__sub__", "__mul__"),
    *("__and__", "__or__", "__xor__", "__iadd__", "__isub__", "__iand__", "__ior__"),
)


class Member(NamedTuple):
    """Something to call."""

    name: str  # "Cart.total"
    binding: str
    parameters: tuple[Parameter, ...]
    hint: Hint
    is_async: bool
    mentions: tuple[str, ...]  # the names that it, and the private members that it calls, use


class Describe(NamedTuple):
    path: str
    name: str
    line: int


class ListMembers(NamedTuple):
    """The public members of "module:Class", or the functions of "module:"."""

    owner: str


class Adopt(NamedTuple):
    """Rewrite these calls' objects as calls of their constructors and methods."""

    calls: tuple[Recorded, ...]
    may_copy: bool = True  # if not, a call is of no use once one object resists


# Running inputs. They travel as JSON, so that each pass can unpack its own.


class Observe(NamedTuple):
    inputs: tuple[str, ...]
    home: str  # the path of the module whose names the steps see, if there is no site
    site: Optional[Site]
    seconds: float  # the most that any of them allows a step
    alone: bool = False  # each in a process of its own


class Time(NamedTuple):
    inputs: tuple[str, ...]
    untimed: tuple[int, ...]  # for each input, how many steps only prepare; -1 times its data too
    home: str
    site: Optional[Site]
    core: Optional[int] = None
    once: bool = False  # only the first pass in a new process counts
    stateless: bool = False  # tiny calls may be repeated within a pass
    is_checked: bool = True  # whether the sample has a digest
    repeat_for: float = 0.0  # seconds of passes, whose median is the sample


class Sample(NamedTuple):
    seconds: float  # a pass
    memory: int
    digest: str  # of the results
    is_spent: bool = False  # whether the first pass left its process unfit for another


class LookForState(NamedTuple):
    timing: Time


class State(NamedTuple):
    is_left: bool  # by a pass, though it can be put back
    survives: bool  # so that a second pass does less work
    is_long: bool = False  # so long that one pass is a sample, and no second was tried


class Trace(NamedTuple):
    timing: Time
    path: str
    first_line: int
    last_line: int


class Heat(NamedTuple):
    line: int
    hits: int
    seconds: float
