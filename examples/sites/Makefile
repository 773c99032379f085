# Builds each site in a copy below .cache, so that no install lies where the project's linters and tests look.
# No site holds Kubepen's files: the test serves those from dist/, and so a change of them rebuilds nothing.
SITES ?= vitepress docusaurus starlight mkdocs hugo
WORK := ../../.cache/sites
export ASTRO_TELEMETRY_DISABLED := 1

BUILD = npm ci --ignore-scripts && npm run build
$(WORK)/mkdocs/built/index.html: BUILD = mkdocs build --strict
$(WORK)/hugo/built/index.html: BUILD = hugo

.PHONY: all
all: $(SITES:%=$(WORK)/%/built/index.html)

.SECONDEXPANSION:
$(WORK)/%/built/index.html: $$(shell find $$* -type f)
	rm -rf $(WORK)/$* && mkdir -p $(WORK) && cp -R $* $(WORK)/
	cd $(WORK)/$* && $(BUILD)
