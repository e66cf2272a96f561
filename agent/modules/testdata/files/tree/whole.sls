{% from 'macros.jinja' import state, root %}
{% set url, sum = pillar.url, 'b6285c57e8797db5d4c51c80d6f11938afda9b11c6a003549709189e9b4b92a2' %}
{{ state('managed', 'm-same', source='salt://plain.txt') }}
{{ state('managed', 'm-diff', source='salt://plain.txt', mode=600) }}
{{ state('managed', 'm-hidden', contents='secret', show_changes=false) }}
{{ state('managed', 'm-mode', mode='0640') }}
{{ state('managed', 'm-keep', contents='new', replace=false) }}
{{ state('managed', 'm-bin', contents='text') }}
{{ state('managed', 'm-new', source='salt://plain.txt') }}
{{ state('managed', 'm-new-text', contents=['a', 1, 'b\nc']) }}
{{ state('managed', 'm-new-mode', contents='x', mode=644, contents_newline=false) }}
{{ state('managed', 'm-new-diff', contents='x', new_file_diff=true) }}
{{ state('managed', 'm-empty') }}
{{ state('managed', 'm-empty-mode', mode=640) }}
{{ state('managed', 'm-empty-text', contents='') }}
{{ state('managed', 'm-empty-source', source='salt://empty.txt') }}
{{ state('managed', 'm-refuse-empty', contents='', allow_empty=false) }}
{{ state('managed', 'm-no-create', contents='x', create=false) }}
{{ state('managed', 'no/parent', contents='x') }}
{{ state('managed', 'made/deep/f', contents='x', makedirs=true, mode=640) }}
{{ state('managed', 'm-umask', contents='x', umask=77) }}
{{ state('managed', 'm-template', source='salt://t.jinja', template='jinja', mode=644, defaults={'a': 1, 'b': 2}, context={'b': 3}, extra='more') }}
{{ state('managed', 'm-inline', contents='{{ a }} {{ pillar.word }}', template='jinja', context={'a': 'é'}, encoding='latin-1') }}
{{ state('managed', 'm-pillar', contents_pillar='word') }}
{{ state('managed', 'm-pillars', contents_pillar=['word', 'word']) }}
{{ state('managed', 'm-no-pillar', contents_pillar='no:such') }}
{{ state('managed', 'm-both', contents='x', source='salt://plain.txt') }}
{{ state('managed', 'm-list', source=['salt://no', url ~ '/no', 'salt://run.sh'], mode='keep') }}
{{ state('managed', 'm-list-none', source=['salt://no', '/no']) }}
{{ state('managed', 'm-missing', source='salt://no') }}
{{ state('managed', 'm-local', source=root ~ '/m-same') }}
{{ state('managed', 'm-file-url', source='file://' ~ root ~ '/m-same', source_hash=sum) }}
{{ state('managed', 'm-local-missing', source='/no/such') }}
{{ state('managed', 'm-check', contents='good', check_cmd='grep -q good') }}
{{ state('managed', 'm-badcheck', contents='bad', check_cmd='grep -c good') }}
{{ state('managed', 'm-backup', contents='new', backup='minion') }}
{{ state('managed', 'm-link', contents='through') }}
{{ state('managed', 'm-nofollow', source='salt://run.sh', follow_symlinks=false) }}
{{ state('managed', 'd-same', contents='x') }}
{{ state('managed', 'm-web', source=url ~ '/plain.txt', source_hash='sha256=' ~ sum) }}
{{ state('managed', 'm-web-sums', source=url ~ '/plain.txt?2', source_hash=url ~ '/SUMS') }}
{{ state('managed', 'm-web-trusted', source=url ~ '/run.sh', skip_verify=true) }}
{{ state('managed', 'm-web-etag', source=url ~ '/run.sh?3', use_etag=true) }}
{{ state('managed', 'm-web-unverified', source=url ~ '/run.sh') }}
{{ state('managed', 'm-web-wrong', source=url ~ '/run.sh?4', source_hash=sum) }}
{{ state('managed', 'm-web-404', source=url ~ '/no', source_hash=sum) }}
{{ state('managed', 'm-hash', source=url ~ '/never-asked', source_hash=sum) }}
{{ state('accumulated', 'm-acc', filename=root ~ '/m-acc', text=['x', 'y'], require_in=[{'file': 'm-acc managed'}]).replace(root ~ '/m-acc\n', 'lines\n', 1) }}
{{ state('managed', 'm-acc', source='salt://acc.jinja', template='jinja') }}
{{ state('serialize', 'z-yaml', dataset={'b': [1, {'z': none, 'y': 'é'}], 'a': 'text: x'}) }}
{{ state('serialize', 'z-json', dataset={'b': [1, 2], 'a': 'é'}, serializer='json', mode=640) }}
{{ state('serialize', 'z-opts', dataset={'b': [1, 2]}, serializer_opts=[{'explicit_start': true}, {'indent': 4}]) }}
{{ state('serialize', 'z-ini', dataset={'main': {'Key': 1, 'b': 'x'}}, formatter='configparser') }}
{{ state('serialize', 'z-pillar', dataset_pillar='data') }}
{{ state('serialize', 'z-merge', dataset={'deep': {'a': 5}, 'new': 1}, serializer='json', merge_if_exists=true) }}
z-order:
  file.serialize:
    - name: {{ root }}/z-order
    - dataset: {z: 1, a: {y: 1, b: 2}}
{{ state('decode', 'decoded', encoded_data='aGVs\nbG8=') }}
{{ state('cached', 'm-same') }}
{{ url }}/plain.txt?5:
  file.cached: [source_hash: {{ sum }}]
salt://never:
  file.not_cached

{{ state('directory', 'd-same') }}
{{ state('directory', 'd-new', mode=750) }}
{{ state('directory', 'd/deep/new', dir_mode=700, makedirs=true) }}
{{ state('directory', 'no/dir') }}
{{ state('directory', 'd-mode', mode=700) }}
{{ state('directory', 'd-rec', dir_mode=750, file_mode=640, recurse=['mode']) }}
{{ state('directory', 'd-depth', mode=700, recurse=['mode'], max_depth=1) }}
{{ state('directory', 'd-files', mode=700, recurse=['mode', 'ignore_files']) }}
{{ state('directory', 'd-children', mode=700, recurse=['mode'], children_only=true) }}
{{ state('directory', 'd-silent', mode=700, recurse=['mode', 'silent']) }}
{{ state('directory', 'd-bad', recurse=['nothing']) }}
{{ state('managed', 'd-clean/wanted', contents='w') }}
{{ state('managed', 'd-clean/wanted-in', contents='w', require_in=[{'file': 'd-clean directory'}]) }}
{{ state('directory', 'd-clean', clean=true, exclude_pat='*.me', require=[{'file': root ~ '/d-clean/wanted'}]) }}
{{ state('directory', 'd-file') }}
{{ state('directory', 'd-force', force=true) }}
{{ state('directory', 'd-backup', backupname=root ~ '/d-backup.old') }}
{{ state('recurse', 'r-new', source='salt://src', file_mode=640, dir_mode=750, exclude_pat='*deep*') }}
{{ state('recurse', 'r-fix', source='salt://src', maxdepth=0, keep_symlinks=true) }}
{{ state('recurse', 'r-clean', source='salt://src', clean=true, include_pat='E@^[ab]', exclude_pat=['*.me', '*.log']) }}
{{ state('recurse', 'r-tpl', source='salt://tpl', template='jinja', context={'a': 1}) }}
{{ state('recurse', 'r-merge', source=['salt://no', 'salt://more', 'salt://src'], merge=true, maxdepth=0) }}
{{ state('recurse', 'r-none', source='salt://no') }}

{{ state('symlink', 's-new', target='one') }}
{{ state('symlink', 's-same', target='one') }}
{{ state('symlink', 's-other', target='two') }}
{{ state('symlink', 's-file', target='one') }}
{{ state('symlink', 's-force', target='one', force=true) }}
{{ state('symlink', 's-dir', target='one', force=true) }}
{{ state('symlink', 's-backup', target='one', backupname='s-backup.old') }}
{{ state('symlink', 's/deep', target='one', makedirs=true) }}
{{ state('symlink', 'no/link', target='one') }}
{{ state('hardlink', 'h-new', target=root ~ '/h-src') }}
{{ state('hardlink', 'h-file', target=root ~ '/h-src') }}
{{ state('absent', 'gone') }}
{{ state('absent', 'gone-dir') }}
{{ state('absent', 'dangling') }}
{{ state('exists', 'm-same') }}
{{ state('missing', 'm-same') }}
{{ state('touch', 't-new') }}
{{ state('touch', 't-old', mtime=1000000) }}
{{ state('copy', 'c-new', source=root ~ '/c-src', mode=640) }}
{{ state('copy', 'c-there', source=root ~ '/m-bin') }}
{{ state('copy', 'c-force', source=root ~ '/a-open', force=true) }}
{{ state('copy', 'c/tree', source=root ~ '/c-dir', makedirs=true) }}
{{ state('rename', 'r-moved', source=root ~ '/r-src') }}
{{ state('rename', 'r-there', source=root ~ '/r-src2') }}
{{ state('mknod', 'pipe', ntype='p', mode=640) }}
{{ state('tidied', 't-tidy', matches=['.*txt']) }}
{{ state('retention_schedule', 'keeps', retain={'most_recent': 1, 'first_of_month': 'all'}, strptime_format='%Y-%m-%d.bak') }}
