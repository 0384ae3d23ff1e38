# The git work for a subagent's worktree: create NAME, restore ROOT BASE, diff ROOT BASE or remove ROOT.
set -euo pipefail
git() { command git -c core.hooksPath=/dev/null -c user.name=dsh -c user.email=dsh@localhost "$@"; }

# Writes the files as they are to a tree, and leaves the index alone.
snapshot() {
  local index
  index=$(git rev-parse --path-format=absolute --git-path index)
  if [[ -f $index ]]; then cp -p "$index" "$1"; fi
  GIT_INDEX_FILE=$1 git add -A
  GIT_INDEX_FILE=$1 git write-tree
  rm -f "$1"
}
shopt -s inherit_errexit

check_out() {
  git worktree add -q -f --detach "$1" "$2" >&2
  mkdir -p "$1/$(git rev-parse --show-prefix)"
}

case $1 in
create)
  folder=$(git rev-parse --path-format=absolute --git-common-dir)/dsh-worktrees
  mkdir -p "$folder"
  tree=$(snapshot "$folder/$2.index")
  head=$(git rev-parse -q --verify HEAD) || true
  base=$(git commit-tree --no-gpg-sign ${head:+-p "$head"} -m "The files that $2 began with" "$tree")
  check_out "$folder/$2" "$base"
  cwd=$folder/$2/$(git rev-parse --show-prefix)
  printf '%s\0' "$folder/$2" "$base" "${cwd%/}"
  ;;
restore) check_out "$2" "$3" ;;
diff)
  cd "$2"
  tree=$(snapshot "$2.index")
  git diff-tree -r -p --binary "$3" "$tree" >"$2.patch"
  git diff-tree -r -p --stat "$3" "$tree"
  ;;
remove)
  git worktree remove --force "$2"
  rm -f "$2.patch"
  ;;
esac
