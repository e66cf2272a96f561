{% from 'macros.jinja' import state, root %}
{{ state('managed', 'm-same', user='daemon', group=1) }}
{{ state('managed', 'm-diff', source='salt://plain.txt', user='daemon', mode=4750) }}
{{ state('managed', 'o/new', contents='x', user='daemon', group='daemon', makedirs=true) }}
{{ state('managed', 'o-nobody', contents='x', user='no-such-user', group='no-such-group') }}
{{ state('replace', 'm-same', pattern='two', repl='2') }}
{{ state('directory', 'd-own', user='daemon', group='daemon', mode=750, recurse=['user', 'group']) }}
{{ state('directory', 'd-mode', owner='daemon') }}
{{ state('symlink', 's-same', target='one', user='daemon') }}
{{ state('symlink', 's-nobody', target='one', user='no-such-user') }}
{{ state('copy', 'c-new', source=root ~ '/c-src', user='daemon') }}
{{ state('recurse', 'r-new', source='salt://more', user='daemon') }}
{{ state('archive.extracted', 'a-own', source=root ~ '/local.tar.gz', user='daemon', group='daemon') }}
