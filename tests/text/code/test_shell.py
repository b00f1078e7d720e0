import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.text.code.shell import is_command, only_looks, read_command


@pytest.mark.parametrize(
    "spellings",
    [
        ("rm -rf out", "$ rm  -fr ./out/ # tidy", "rm -r \\\n  -f 'out'", 'rm -f -r "out/";'),
        ("sudo rm -rf out", "sudo rm -fr ./out"),
        ("git commit -am 'a b'", 'git commit -a -m "a b"', r"git commit -a -m a\ b"),
        ("git show HEAD~1", "git show HEAD~", "git show HEAD^"),
        ("npm ci --prefix=web", "npm ci --prefix web"),
        ("cd a\nls", "cd a; ls", "$ cd a/\n\n$ ls\n"),
        ("a&&b|c>d", "a &&\n b | c > d"),
        ("grep -rn 'a$' ./src", 'grep -n -r "a$" src/'),
        ("cat <<EOF\nhi\nEOF\nls", "cat << 'END'\nhi\nEND\nls"),
    ],
)
def test_spelling_does_not_count(spellings):
    assert len(set(map(read_command, spellings))) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("rm -rf a b", "rm -rf a"),
        ("rm 'a b'", "rm a b"),
        ("rm -rf /", "rm -rf ./"),
        ("rm -rf ./~", "rm -rf ~"),
        ("rm '~'", "rm ~"),
        ("rm ./-f", "rm -f"),
        ("rm -- -rf", "rm -- -fr"),
        ("rm -if a", "rm -fi a"),
        ("rm *", "rm '*'"),
        ("rm {a,b}", "rm '{a,b}'"),
        ('echo "$X"', "echo '$X'"),
        ('rm "$X"', "rm $X"),
        ("echo a ';' b", "echo a ; b"),
        ("echo a#b", "echo a#c"),
        ('echo "$(echo "a #b")"', 'echo "$(echo "a #c")"'),
        ("echo 2>a", "echo 2 >a"),
        ("./build", "build"),
        ("rsync -a a/ b", "rsync -a a b"),
        ("cp -r a/ b", "cp -r a b"),
        ("pip install ./x", "pip install x"),
        ("grep a/ f", "grep a f"),
        ("grep -e -in f", "grep -e -ni f"),
        ("tar -cf a b", "tar -fc a b"),
        ("find . -name a", "find . -mane a"),
        ("git push", "git push --force"),
        ("git push --force-with-lease=a b", "git push --force-with-lease a b"),
        ("git show HEAD^2", "git show HEAD~2"),
        ("a > f", "a >> f"),
        ("a && b", "a; b"),
        ("a &\nb", "a\nb"),
        (r"del C:\temp", "del C:temp"),
        ("cat <<E\n# a\nE", "cat <<E\n# b\nE"),
        ("cat <<E\n$X\nE", "cat <<'E'\n$X\nE"),
        ("echo 'a", "echo 'b"),
    ],
)
def test_any_other_word_counts(one, other):
    assert read_command(one) != read_command(other)


LOOKS = r"""
ls -la
cd /srv && python -m pytest tests/a.py -xq -k 'a or b' 2>&1 | tail -20
grep -rn "a b" src/*.py 2>/dev/null | sort | uniq -c
find . -name '*.py' -type f
sed -n '10,20p' a.py
git --no-pager log --oneline -5; git branch -a
ruff format --check .
npm test
"""
ACTS = r"""
rm a
ls; rm a
ls & rm a
ls > a
ls >& a
cat $(rm a)
cat "`rm a`"
cat <(rm a)
find . -delete
find . '-exec' rm {} +
find . {-delete,}
find . -de\lete
sed -i s/a/b/ f
sed -n '1w out' f
sed -n 1p f -i
sort -o a b
uniq a b
rg --pre ./x a
git diff --output=a
git -c core.pager=x log
git branch -D a
git stash
ruff check --fix
ruff format .
pytest --basetemp=src
PATH=. ls
./ls
'ls -l'
ls | xargs rm
npm run lint -- --fix
make test deploy
"""


@pytest.mark.parametrize("command", LOOKS.strip().splitlines())
def test_reading_only_looks(command):
    assert only_looks(command)


@pytest.mark.parametrize("command", [*ACTS.strip().splitlines(), "", "ls\nrm a"])
def test_anything_else_may_act(command):
    assert not only_looks(command)


@pytest.mark.parametrize(
    "line",
    [
        *("git status", "`git add .`", "$ frob", "ls", "find . -name a", "ffmpeg -i a.mp4 b.gif", "./run.sh"),
        *("make test", "cat a.txt", "CI=1 npm test", "git commit -m 'it is the end.'", "kill -9 12", "cd .."),
    ],
)
def test_commands_are_recognised(line):
    assert is_command(line)


@pytest.mark.parametrize(
    "line",
    [
        *("", "git", "git is a tool", "make sure it works", "find the file.", "user_id", "os.path.join(a, b)", "$ 5"),
        *("git: command not found", "python 3.11", "[1, 2] 0.5", "go home", "cat food", "npm ERR! code 1", "x = -y"),
    ],
)
def test_other_lines_are_not(line):
    assert not is_command(line)


@given(st.lists(st.sampled_from([*"'\"\\$`(){}<>|&;#=-* \n\0", "<<", "git", "rm", "sudo", "--a=", "E", "-rf"])))
def test_nothing_raises(pieces):
    for read in (read_command, only_looks, is_command):
        read("".join(pieces))
        read(" ".join(pieces))
