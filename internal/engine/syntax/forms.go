package syntax

import "regexp"

// forms lists the lines that structure alone could not tell: their free text would make each look unfamiliar, and a test's name may hold any word.
var forms = []Form{
	{Meaning: Started, starts: "=== RUN ", example: "=== RUN   TestTotal/empty_cart"},
	{Meaning: Started, starts: "=== PAUSE ", example: "=== PAUSE TestTotal"},
	{Meaning: Started, starts: "=== CONT ", example: "=== CONT  TestTotal"},
	{Meaning: Started, starts: "=== NAME ", example: "=== NAME  TestTotal"},
	{Meaning: Started, starts: "# Subtest: ", example: "# Subtest: fails on an empty cart"},
	{Meaning: Started, starts: "[ RUN      ] ", example: "[ RUN      ] Cart.ShowsAnError"},
	{Meaning: Started, starts: "Start ", matches: regexp.MustCompile(`^Start +\d+: \S+$`), example: "      Start  7: cart_shows_an_error"},
	{Meaning: Started, starts: "Test Case '", ends: "' started.", example: "Test Case '-[Shop.CartTests testTotal]' started."},

	{Meaning: Passed, starts: "--- PASS: ", ends: "s)", example: "    --- PASS: TestTotal/empty_cart (0.00s)"},
	{Meaning: Passed, ends: " PASSED", timed: true, common: true, mark: "::", unless: "NOT PASSED",
		example: "tests/test_cart.py::test_error[0] PASSED  [ 51%]"},
	{Meaning: Passed, starts: "PASSED", matches: regexp.MustCompile(`^PASSED( +\[ *\d+%\])?$`), example: "PASSED  [ 51%]"},
	{Meaning: Passed, ends: " ... ok", timed: true, common: true, mark: "test", example: "test cart::rejects_an_error ... ok"},
	{Meaning: Passed, ends: "...ok", common: true, example: "  cart_tests: rejects_an_error_test...ok"},
	{Meaning: Passed, ends: "...OK", common: true, example: "3/40 cart.test.rejects an error...OK"},
	{Meaning: Passed, starts: "ok ", numbered: true, unless: " # ", common: true, mark: " - ", example: "ok 12 - fails on an empty cart"},
	{Meaning: Passed, starts: "ok - ", unless: " # ", common: true, example: "ok - fails on an empty cart"},
	{Meaning: Passed, starts: "✓ ", example: "    ✓ shows an error (3 ms)"},
	{Meaning: Passed, starts: "✔ ", example: "  ✔ shows an error"},
	{Meaning: Passed, starts: "√ ", example: "  √ shows an error"},
	{Meaning: Passed, starts: "(pass) ", example: "(pass) cart > shows an error [0.12ms]"},
	{Meaning: Passed, starts: "[+] ", ends: "ms)", example: "  [+] shows an error 12ms (9ms|3ms)"},
	{Meaning: Passed, starts: "Passed ", ends: "s]", example: "  Passed Shop.CartTests.ShowsAnError [< 1 ms]"},
	{Meaning: Passed, starts: "PASS [", example: "        PASS [   0.011s] shop cart::shows_an_error"},
	{Meaning: Passed, starts: "[       OK ] ", example: "[       OK ] Cart.ShowsAnError (0 ms)"},
	{Meaning: Passed, holds: " Passed ", ends: " sec", example: " 7/40 Test  #7: cart_shows_an_error ......   Passed    0.01 sec"},
	{Meaning: Passed, starts: "//", holds: " PASSED in ", ends: "s", example: "//shop:cart_test      (cached) PASSED in 0.4s"},
	{Meaning: Passed, starts: "Test Case '", holds: "' passed (", ends: ").", example: "Test Case '-[Shop.Cart testTotal]' passed (0.008 seconds)."},

	// TAP's plan
	{Meaning: Step, starts: "1..", numbered: true, example: "1..40"},
	// Cargo
	{Meaning: Step, starts: "Finished ", holds: " target(s) in ", ends: "s", example: "    Finished `dev` profile [unoptimized] target(s) in 4.1s"},
	{Meaning: Step, starts: "Compiling ", versioned: true, example: "   Compiling thiserror v2.0.12"},
	{Meaning: Step, starts: "Checking ", versioned: true, common: true, example: "    Checking thiserror v2.0.12"},
	{Meaning: Step, starts: "Downloaded ", versioned: true, common: true, example: "  Downloaded thiserror v2.0.12"},
	{Meaning: Step, starts: "Downloading ", versioned: true, common: true, example: " Downloading thiserror v2.0.12"},
	{Meaning: Step, starts: "Building [", example: "    Building [=====>     ] 12/300: serde, syn"},
	{Meaning: Step, starts: "running ", matches: regexp.MustCompile(`^running \d+ tests?$`), example: "running 0 tests"},
	{Meaning: Step, starts: "test result: ok. 0 passed; 0 failed; 0 ignored; ",
		example: "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured"},
	{Meaning: Heading, starts: "Running ", holds: "/deps/", ends: ")", example: "     Running unittests src/lib.rs (target/debug/deps/shop-1f2e)"},
	{Meaning: Heading, starts: "Doc-tests ", example: "   Doc-tests shop"},
	// Gradle, Maven, Bazel, CMake and Ninja
	{Meaning: Heading, starts: "> Task :", ends: " UP-TO-DATE", example: "> Task :shop:compileJava UP-TO-DATE"},
	{Meaning: Heading, starts: "> Task :", ends: " FROM-CACHE", example: "> Task :shop:compileJava FROM-CACHE"},
	{Meaning: Heading, starts: "> Task :", ends: " NO-SOURCE", example: "> Task :shop:compileJava NO-SOURCE"},
	{Meaning: Heading, starts: "> Task :", ends: " SKIPPED", example: "> Task :shop:test SKIPPED"},
	{Meaning: Heading, starts: "> Task :", example: "> Task :shop:compileJava"},
	{Meaning: Heading, starts: "[INFO] Running ", example: "[INFO] Running com.example.CartTest"},
	{Meaning: Step, starts: "Downloading from ", holds: ": http", example: "Downloading from central: https://packages.test/a.pom"},
	{Meaning: Step, starts: "Downloaded from ", holds: ": http", example: "Downloaded from central: https://packages.test/a.pom (2 kB at 9 kB/s)"},
	{Meaning: Step, starts: "[", numbered: true, holds: " / ", matches: bazelProgress, example: "[1,204 / 3,310] Compiling shop/cart.cc; 3s local"},
	{Meaning: Step, starts: "Analyzing: ", holds: " packages loaded", example: "Analyzing: 12 targets (40 packages loaded, 9 targets configured)"},
	{Meaning: Heading, starts: "[", holds: "] Building ", ends: ".o", example: "[ 12%] Building CXX object src/CMakeFiles/shop.dir/cart.cpp.o"},
	// Ansible and Terraform
	{Meaning: Heading, starts: "TASK [", holds: "] *", example: "TASK [base : Install the packages] ***************"},
	{Meaning: Step, starts: "ok: [", ends: "]", example: "ok: [web1]"},
	{Meaning: Step, starts: "ok: [", holds: "] => (item=", ends: ")", example: "ok: [web1] => (item=nginx)"},
	{Meaning: News, starts: "changed: [", example: "changed: [web1]"},
	{Meaning: Step, holds: ": Refreshing state... ", ends: "]", example: "aws_s3_bucket.logs: Refreshing state... [id=logs]"},
	// Installers and downloaders
	{Meaning: Step, starts: "go: downloading ", example: "go: downloading example.com/shop v1.2.0"},
	{Meaning: Step, starts: "Get:", numbered: true, ends: "B]", example: "Get:4 https://packages.test stable/main amd64 jq 1.6 [64.9 kB]"},
	{Meaning: Step, starts: "Selecting previously unselected package ", example: "Selecting previously unselected package jq."},
	{Meaning: Step, starts: "Preparing to unpack ", ends: " ...", example: "Preparing to unpack .../jq_1.6_amd64.deb ..."},
	{Meaning: Step, starts: "Unpacking ", ends: ") ...", example: "Unpacking jq (1.6) ..."},
	{Meaning: Heading, starts: "Setting up ", ends: ") ...", common: true, example: "Setting up jq (1.6) ..."},
	{Meaning: Step, numbered: true, holds: "K .......... .......... ", example: "  50K .......... .......... .......... 12% 1.2M 3s"},

	{Meaning: CIMark, starts: "travis_", matches: regexp.MustCompile(`^travis_(time|fold):`), example: "travis_fold:start:install.1"},
	{Meaning: CIMark, starts: "section_", matches: regexp.MustCompile(`^section_(start|end):\d`), example: "section_end:1773:step_script"},
	{Meaning: CIMark, starts: "##[endgroup]", example: "##[endgroup]"},
	{Meaning: StepFailed, starts: "##[error]", example: "##[error]Process completed with exit code 1."},
	{Meaning: StepFailed, holds: "exited with ", ends: ".", matches: travisFailure, example: `The command "make" exited with 2.`},
	{Meaning: StepFailed, starts: "No output has been received in the last ", example: "No output has been received in the last 10m0s"},

	{Meaning: Failed, starts: "--- FAIL: ", example: "--- FAIL: TestTotal (0.00s)"},
	{Meaning: Failed, starts: "FAILED ", common: true, mark: "::", example: "FAILED tests/test_cart.py::test_total - assert 1 == 2"},
	{Meaning: Failed, starts: "FAIL: ", common: true, example: "FAIL: test_total (test_cart.Cart.test_total)"},
	{Meaning: Failed, starts: "ERROR: test", example: "ERROR: test_total (test_cart.Cart.test_total)"},
	{Meaning: Failed, starts: "___", holds: " ", ends: "___", example: "_______ test_total _______"},
	{Meaning: Failed, ends: " FAILED", timed: true, common: true, mark: "::", example: "tests/test_cart.py::test_total FAILED  [ 51%]"},
	{Meaning: Failed, starts: "---- ", ends: " stdout ----", example: "---- cart::total stdout ----"},
	{Meaning: Failed, starts: "not ok ", example: "not ok 12 - adds up"},
	{Meaning: Failed, starts: "● ", example: "  ● cart › adds up"},
	{Meaning: Failed, starts: "✕ ", example: "    ✕ adds up (3 ms)"},
	{Meaning: Failed, starts: "× ", example: "   × cart > adds up 3ms"},
	{Meaning: Failed, starts: "(fail) ", example: "(fail) cart > adds up [0.12ms]"},
	{Meaning: Failed, starts: "Failed ", ends: "s]", example: "  Failed Shop.CartTests.AddsUp [12 ms]"},
	{Meaning: Failed, starts: "[  FAILED  ] ", example: "[  FAILED  ] Cart.AddsUp (0 ms)"},
	{Meaning: Failed, starts: "rspec ./", example: "rspec ./spec/cart_spec.rb:12 # Cart adds up"},
}

var (
	bazelProgress = regexp.MustCompile(`^\[[\d,]+ / [\d,]+\] `)
	travisFailure = regexp.MustCompile(`" (failed and )?exited with [1-9]`)
)
