# Scripts, with what a real shell printed for each in an empty directory, on both of its streams, and its exit code.
# Those for sh were run by BusyBox 1.35, and the others by Bash 5.2.
- shell: sh
  script: "echo hello; echo -n a; echo b; echo -e 'x\\ty'; echo 'x\\ty'"
  output: "hello\nab\nx\ty\nx\\ty\n"
- shell: sh
  script: "printf '%s-%03d|%5s|%-5s|\\n' a 7 b c d 8; printf '%%\\n'; printf 'no newline'"
  output: "a-007|    b|c    |\nd-008|     |     |\n%\nno newline"
- shell: sh
  script: "i=0; while [ $i -lt 3 ]; do echo $i; i=$((i+1)); done; exit 3"
  output: "0\n1\n2\n"
  code: 3
- shell: sh
  script: "for i in 9 8 7; do [ $i = 8 ] && continue; echo $i; done; for i in $(seq 2 2 6); do echo $i; done"
  output: "9\n7\n2\n4\n6\n"
- shell: sh
  script: "for a in 1 2; do for b in 1 2; do [ $b = 2 ] && continue 2; [ $a = 2 ] && break 2; echo $a$b; done; echo never; done; echo end"
  output: "11\nend\n"
- shell: sh
  script: "until [ -f done ]; do echo once; touch done; done; ls"
  output: "once\ndone\n"
- shell: sh
  script: "if false; then echo a; elif test 1 -gt 2; then echo b; else echo c; fi; if false; then :; fi; echo $?"
  output: "c\n0\n"
- shell: sh
  script: "case abc in x|y) echo no;; a*c) echo yes;; *) echo no;; esac; case '*' in \\*) echo star;; esac"
  output: "yes\nstar\n"
- shell: sh
  script: "f() { local x=$1; echo \"$x $#\"; return 4; }; x=outer; f a b; echo $? $x"
  output: "a 2\n4 outer\n"
- shell: sh
  script: "set -e; false || echo handled; ! true; if false; then :; fi; false && true; echo on; (exit 5); echo never"
  output: "handled\non\n"
  code: 5
- shell: sh
  script: "set -o pipefail; false | true; echo $?; set +o pipefail; false | true; echo $?"
  output: "1\n0\n"
- shell: sh
  script: "set -- a 'b c' d; for x in \"$@\"; do echo \"[$x]\"; done; shift; echo $# \"$*\"; for x; do echo $x; done"
  output: "[a]\n[b c]\n[d]\n2 b c d\nb c\nd\n"
- shell: sh
  script: "x=a.b.c; echo ${x%.*} ${x##*.} ${#x} ${y:-none} ${x/./-} ${x//./-} ${x:2:1} ${z:=set} $z"
  output: "a.b c 5 none a-b.c a-b-c b set set\n"
- shell: sh
  script: "x=a\\ b; echo \"$x\"; y=\"a\\\"b\"; echo \"$y\" 'it'\\''s' \\$x"
  output: "a b\na\"b it's $x\n"
- shell: sh
  script: "echo one > f; echo two >> f; cat f; cat < f | wc -l; cat f f | head -n 3; tail -n 1 f; tail -n +2 f"
  output: "one\ntwo\n2\none\ntwo\none\ntwo\ntwo\n"
- shell: sh
  script: "x=5; cat <<EOF\nvalue $x $(echo sub) \\$x\nEOF\ncat <<'EOF'\nraw $x\nEOF\ncat <<-EOF\n\ttabbed\n\tEOF"
  output: "value 5 sub $x\nraw $x\ntabbed\n"
- shell: sh
  script: "{ echo out; echo err >&2; } > f 2>&1; cat f; exec 3> g; echo three >&3; exec 3>&-; cat g; exec > /dev/null; echo hidden"
  output: "out\nerr\nthree\n"
- shell: sh
  script: "printf 'a b c\\nd e\\n' | while read -r first rest; do echo \"$rest/$first\"; done; IFS=: read a b <<EOF\n1:2\nEOF\necho $b $a"
  output: "b c/a\ne/d\n2 1\n"
- shell: sh
  script: "x=1; (x=2; cd /; echo $x $(pwd)); echo $x; y=$(exit 3); echo $?; echo `echo back`"
  output: "2 /\n1\n3\nback\n"
- shell: sh
  script: "export A=1; B=2; sh -c 'echo \"$A.$B.$0.$1\"' zero one; B=3 sh -c 'echo $B'; echo $B; env C=4 printenv C; unset A; printenv A; echo $?"
  output: "1..zero.one\n3\n2\n4\n1\n"
- shell: sh
  script: "trap 'echo bye $?' EXIT; echo hi; exit 7"
  output: "hi\nbye 7\n"
  code: 7
- shell: sh
  script: "(exit 3) & wait $!; echo $?; echo job > f & wait; cat f"
  output: "3\njob\n"
- shell: sh
  script: "trap 'echo caught' USR1; kill -USR1 $$; echo after"
  output: "caught\nafter\n"
- shell: sh
  script: "mkdir -p a/b; touch a/x a/b/y a/.h; ls a; ls -A a; echo a/*; echo none*; cp -r a c; mv c/x c/z; rm -r a; ls -R c"
  output: "b\nx\n.h\nb\nx\na/b a/x\nnone*\nc:\nb\nz\n\nc/b:\ny\n"
- shell: sh
  script: "echo 'echo from file $1' > s.sh; sh s.sh one; chmod +x s.sh; ./s.sh two; . ./s.sh; eval 'echo \"ev\"al'"
  output: "from file one\nfrom file two\nfrom file\neval\n"
- shell: sh
  script: "printf 'b\\na\\nb\\n10\\n9\\n' > f; sort -u f; sort -rn f | head -2; grep -c b f; grep -vn '[ab]' f; grep -q z f; echo $?; grep -E '^(a|9)$' f; grep 'a\\|9' f"
  output: "10\n9\na\nb\n10\n9\n2\n4:10\n5:9\n1\na\n9\na\n9\n"
- shell: sh
  script: "echo a:b:c | cut -d: -f2-; echo hello | cut -c1-3; echo Hello | tr a-z A-Z; echo 'a b' | tr -d ' '; echo hi | base64; echo aGkK | base64 -d; echo x | tee f; cat f"
  output: "b:c\nhel\nHELLO\nab\naGkK\nhi\nx\nx\n"
- shell: sh
  script: "basename /a/b.txt .txt; dirname /a/b/; expr 2 + 3; expr 0 \\* 4; echo $?; echo $((7 / 2)) $((2 > 1 ? 5 : 6))"
  output: "b\n/a\n5\n0\n1\n3 5\n"
- shell: sh
  script: "yes | head -n 2; while true; do echo loop; done | head -n 1"
  output: "y\ny\nloop\n"
- shell: sh
  script: "touch f; mkdir d; [ -f f -a -d d ] && echo both; [ -s f -o -z \"\" ] && echo either; [ ! -e g ] && echo absent; [ \"\" ] || echo empty; [ -n = -n ] && echo same"
  output: "both\neither\nabsent\nempty\nsame\n"
- shell: sh
  script: "[[ abc == a* && 2 -lt 10 ]] && echo matched; [[ a != a ]] || echo differs"
  output: "matched\ndiffers\n"
- shell: sh
  script: "cat missing; echo $?; ls missing; echo $?; rm missing; rm -f missing; echo $?; mkdir d d"
  output: "cat: can't open 'missing': No such file or directory\n1\nls: missing: No such file or directory\n1\nrm: can't remove 'missing': No such file or directory\n0\nmkdir: can't create directory 'd': File exists\n"
  code: 1
- shell: sh
  script: "exec echo replaced; echo never"
  output: "replaced\n"
- shell: bash
  script: "a=(x 'y z'); a+=(w); echo ${#a[@]} ${a[1]}; for ((i=0; i<2; i++)); do echo $i; done; echo {1..3}; let n=2*3; ((n++)); echo $n"
  output: "3 y z\n0\n1\n1 2 3\n7\n"
- shell: bash
  script: "[[ web-12 =~ -([0-9]+)$ ]] && echo ${BASH_REMATCH[1]}; read x <<< here; echo $x; echo text > f; echo $(<f)"
  output: "12\nhere\ntext\n"
