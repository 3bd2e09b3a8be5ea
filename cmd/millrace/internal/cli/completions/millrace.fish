# Completes millrace in fish, which offers files too.
function __millrace_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    command $words[1] __complete $words[2..] "$current" 2>/dev/null
end
complete -c millrace -a '(__millrace_offers)'
