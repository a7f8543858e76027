from sandbox import *  # noqa: F403
