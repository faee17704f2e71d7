# Shortcuts that install what is missing, then call CMake. Plain CMake installs no package.

BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

# $(call build,FOLDER,OPTIONS)
build = cmake -S . -B $(1) -G Ninja --log-level=WARNING $(2) $(CMAKE_FLAGS) && \
	cmake --build $(1) -j $(JOBS)

.PHONY: all test bench clean

all:
	@scripts/install-packages.sh demo
	@$(call build,$(BUILD))

# ONLY=REGEX picks tests by name.
test:
	@scripts/install-packages.sh test
	@$(call build,$(BUILD),-DCAIRN_TESTS=ON)
	@ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --no-tests=error -R '$(or $(ONLY),.)'

# ONLY=TOPIC picks one folder of bench/. Only the table goes to standard output.
bench:
	@scripts/install-packages.sh bench >&2
	@{ $(call build,$(BUILD)-bench,'-DCAIRN_BENCH=$(or $(ONLY),*)'); } >&2
	@BUILD_DIR=$(BUILD)-bench bench/run.sh $(ONLY)

clean:
	rm -rf $(BUILD) $(BUILD)-bench $(BUILD)-sanitize
