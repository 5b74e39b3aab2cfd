# Written by "everest install", which replaces it. "everest uninstall" removes it.

if not command -q everest
    set -gx PATH $PATH '/home/dev/.local/bin'
end

function _everest_run
    if test -x '/home/dev/.local/bin/everest'; and test -s '/home/dev/.local/bin/everest'
        '/home/dev/.local/bin/everest' run $argv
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

# Scripts and other programs find the agents here.
while set -l at (contains -i -- '/home/dev/.config/everest/shims' $PATH)
    set -e PATH[$at]
end
set -gx PATH '/home/dev/.config/everest/shims' $PATH

# A function of your own with this name stays.
if not functions -q codex
    function codex
        _everest_run codex $argv
    end
end
