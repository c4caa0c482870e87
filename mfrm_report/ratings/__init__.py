"""The many-facet engine: design checks, the likelihood, JML and MML."""
