# Fills the folder that the states work in. It runs there, with the tree as $1.
umask 022
for name in m-same m-diff m-hidden m-mode m-keep m-bin m-check m-badcheck m-backup m-real m-real2 m-hash m-old gone c-src c-there c-force r-src r-src2 r-there \
	d-file d-force d-backup s-file s-force s-backup h-src h-file p-fix p-bad t-old a-have a-ws a-src a-hidden p-have p-head x-app x-pre x-copy x-move x-rm x-mode; do
	printf 'one\ntwo\nthree\n' >$name
done
printf 'one\n2\nthree' >>m-diff; printf '\0\1\2' >m-bin; echo other >p-bad; printf 'no end' >a-open; printf 'caf\351\nkey=1\n' >e-latin
ln -s m-real m-link; ln -s m-real2 m-nofollow; ln -s nowhere dangling; ln -s one s-same; ln -s one s-other
for name in e-sub e-none e-app e-pre e-count e-flags e-literal e-hidden e-nobak e-comment e-commented e-uncomment e-miss l-replace l-delete l-after l-before l-start l-end l-between l-many \
	k-one k-many k-uncomment k-pre k-prune k-case b-new b-pre b-after b-none x-replace x-line x-block x-comment; do
	printf '# top\nPort 22\n  Listen a\n  Listen b\n#Debug yes\nuser=joe\n# size=1\nUSER=x\nend\n' >$name
done
printf 'a=1\r\nb=2\r\n' >e-crlf; : >e-empty; : >b-acc
printf 'head\n# BEGIN x\nold\n# END x\ntail\n' >b-have; printf '# BEGIN x\nold\n' >b-open
printf '{"keep": 1, "deep": {"a": 1, "b": 2}}' >z-merge
for name in d-same d-mode d-rec d-depth d-files d-clean d-children d-silent d-own gone-dir c-dir r-clean r-fix s-dir t-tidy x-find x-tree x-rmdir; do
	mkdir -p $name/sub; echo 1 >$name/f; echo 2 >$name/sub/g.txt
done
echo k >d-clean/keep.me; ln -s ../m-same d-rec/link; ln -s ../m-same d-own/link; echo stale >r-fix/a.txt; echo k >r-clean/keep.me
mkdir -p a-misfit/app-1/bin/prog a-forced/app-1/bin/prog a-clean/app-1 keeps x-empty/a/b; echo x >a-clean/app-1/extra
for day in 2020-01-01 2020-01-15 2020-02-01 2020-02-02 2020-02-03; do : >keeps/$day.bak; done; : >keeps/notes
cp "$1/app.tar.gz" local.tar.gz; chmod 644 local.tar.gz
