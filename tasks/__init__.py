"""Example projects and benchmarks. Not installed with coderefine."""
