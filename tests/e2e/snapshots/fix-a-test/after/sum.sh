# shellcheck shell=sh
sum() { echo $(($1 + $2)); }
