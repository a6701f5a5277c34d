# Bash completion for culua. Options are read from the program's own help, and parameters from the script's.
_culua() {
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=() words='' each
  local operand=''
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case $each in
    profile | compile | doctor | report | compare | rerun | merge) command=("$each") operand=$each ;;
    *.cu) command=(profile) operand=$each ;;
    *.lua) operand=$each ;;
    esac
    [[ $operand ]] && break
  done
  if [[ $previous == --format ]]; then
    words=$("$1" "${command[@]}" --help | sed -n 's/.*--format.*One of //p' | tr -d ,.)
  elif [[ $previous == --device ]]; then
    words='0 cpu'
  elif [[ $previous == --set ]]; then
    for each in "${COMP_WORDS[@]}"; do
      [[ $each == *.lua ]] && words=$("$1" --help "$each" 2>/dev/null | sed -n '/^----/,$ s/^\([A-Za-z_][^ ]*\).*/\1=/p')
    done
    compopt -o nospace 2>/dev/null
  elif [[ $word == -* ]]; then
    words=$("$1" "${command[@]}" --help | grep -oE -- '--[a-z]+')
  elif [[ ! $operand && $previous != -* ]]; then
    words='profile compile doctor report compare rerun merge'
    compopt -o plusdirs 2>/dev/null
    mapfile -t COMPREPLY < <(compgen -f -X '!*.lua' -- "$word"; compgen -f -X '!*.cu' -- "$word")
  fi
  for each in $words; do
    [[ $each == "$word"* ]] && COMPREPLY+=("$each")
  done
  return 0
}
complete -o default -o filenames -F _culua culua
