. ./sum.sh
[ "$(sum 2 3)" = 5 ] && echo pass || { echo "2 + 3 gave $(sum 2 3)"; exit 1; }
