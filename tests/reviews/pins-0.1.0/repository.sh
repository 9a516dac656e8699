# Builds, in the current directory, the repository on which version 0.1.0 wrote these pins.
set -e
umask 022
export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.invalid GIT_AUTHOR_DATE='1700000000 +0000'
export GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.invalid GIT_COMMITTER_DATE='1700000000 +0000'
git init --quiet --initial-branch=main
echo first > a.txt
git add a.txt
git commit --quiet --message=first
git switch --quiet --create topic
echo second > a.txt
git commit --quiet --all --message=second
echo staged > a.txt
git add a.txt
echo edited > a.txt
echo untracked > b.txt
: > empty.txt
ln -s a.txt link
