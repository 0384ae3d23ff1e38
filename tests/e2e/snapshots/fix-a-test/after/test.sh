# shellcheck shell=sh source-path=SCRIPTDIR
. ./sum.sh
[ "$(sum 2 3)" = 5 ] || { echo "2 + 3 gave $(sum 2 3)"; exit 1; }
echo pass
