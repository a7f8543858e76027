"""Where a workload spends its time: call tree, call counts, line heat and findings."""
