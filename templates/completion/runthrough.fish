# Completion for fish. It offers files when Runthrough has nothing to offer.
function __runthrough_has_offers
    set -l before (commandline -opc)
    set -l current (commandline -ct)
    set -g __runthrough_offers (runthrough __complete -- $before[2..] "$current" 2> /dev/null)
    set -q __runthrough_offers[1]
end
complete -c runthrough -n __runthrough_has_offers -f -a '$__runthrough_offers'
