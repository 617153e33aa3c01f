# Completion for fish. It reads the help, so it knows the flags of whichever version is installed.

function __farpoint_matches
    set -l words (commandline -opc)
    if test (count $words) = 1
        $words[1] --help | string replace -rf '^  (?:-.,)?([a-z-]+) +(.*)' '$1\t$2'
    else if string match -q -- '-*' (commandline -ct)
        $words[1..2] --help-all | string replace -rf '^  (?:-.,)?(--[a-z-]+)(?: \S+)* *(.*)' '$1\t$2'
    else if string match -qr -- '^--[a-z-]+$' $words[-1]
        $words[1..2] --help-all | string replace -rf "^  $words[-1] ([a-z]+\|[a-z|]+).*" '$1' |
            string split '|'
    end 2>/dev/null
end

complete -c farpoint -a '(__farpoint_matches)'
complete -c farpoint -n '__farpoint_matches | string length -q' -f
