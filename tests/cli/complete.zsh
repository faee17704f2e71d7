# complete.zsh SHELL LINE...: types each line and a tab into a real interactive shell, and prints
# the words that the line then has. The completions are in the files cairn.bash and _cairn.
zmodload zsh/zpty
if [[ $1 == bash ]]; then
    zpty shell 'INPUTRC=/dev/null HISTFILE= bash --norc -i'
    zpty -w shell 'source cairn.bash'
else
    zpty shell 'zsh -f -i'
    zpty -w shell 'bindkey -e; fpath=($PWD $fpath); autoload compinit; compinit -u -D'
fi
zpty -w shell 'cairn() { echo "$*" >>completed; echo ready$?; }; echo ready$?'
zpty -r shell seen '*ready0*'
for line in "${@:2}"; do
    zpty -w shell "cairn $line"$'\t'
    zpty -r shell seen '*ready0*'
done
zpty -d shell
cat completed
