# Targets that run against a throwaway cluster.

VENV ?= build/venv
export PG_CONFIG

.PHONY: test
test: all
	$(VENV)/bin/pytest $(PYTEST_ARGS)
