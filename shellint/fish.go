package shellint

import "everestagi.com/everest/internal/text/shellword"

var fish = language{
	quote: shellword.QuoteForFish,
	preamble: `# Written by "everest install", which replaces it. "everest uninstall" removes it.

if not command -q everest
    set -gx PATH $PATH %[2]s
end

function _everest_run
    if test -x %[1]s; and test -s %[1]s
        %[1]s run $argv
        return
    end
    # Everest is gone: start the agent itself, without Everest's own flags.
    set -l words
    for arg in $argv
        if contains -- -- $words; or not contains -- $arg --uncompressed --no-compress
            set -a words $arg
        end
    end
    command $words
end
`,
	shimsFirst: `
# Scripts and other programs find the agents here.
while set -l at (contains -i -- %[1]s $PATH)
    set -e PATH[$at]
end
set -gx PATH %[1]s $PATH
`,
	polite: `
# A function of your own with this name stays.
if not functions -q %[1]s
    function %[1]s
        _everest_run %[1]s $argv
    end
end
`,
	forced: `
function %[1]s
    _everest_run %[1]s $argv
end
`,
}
