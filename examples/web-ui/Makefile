# Puts a web UI and a cluster together in one static site. docs/web-ui.md explains it.
WORK := ../../.cache/web-ui
# The folder with the UI's built files. The default is built from Headlamp's npm package.
UI ?= $(WORK)/headlamp/build
PACKAGES := @kinvolk/headlamp-plugin@0.14.0 @iconify-json/mdi@1.2.3

.PHONY: site serve
site: $(UI)/index.html
	rm -rf $(WORK)/site && mkdir -p $(WORK)/site
	cp -R $(UI)/. $(WORK)/site
	mv $(WORK)/site/index.html $(WORK)/site/ui.html
	cp -R ../../dist/kubepen.js ../../dist/sw.js ../../dist/assets site/. $(WORK)/site

# A UI has addresses of its own for its pages, so the server answers any unknown path with index.html.
serve: site
	cd $(WORK) && npx esbuild --serve=127.0.0.1:8080 --servedir=site --serve-fallback=site/index.html

$(WORK)/headlamp/build/index.html: $(wildcard headlamp/*) $(WORK)/headlamp/package.json
	cp headlamp/* $(WORK)/headlamp
	cd $(WORK)/headlamp && npx vite build --logLevel error

$(WORK)/headlamp/package.json:
	mkdir -p $(@D)
	npm install --prefix $(@D) --ignore-scripts --save-exact $(PACKAGES)
