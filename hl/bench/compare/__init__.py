"""Times hl beside its peers on the same layouts, checks that the results agree, and reports."""
