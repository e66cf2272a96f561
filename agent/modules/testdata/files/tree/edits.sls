{% from 'macros.jinja' import state, root %}
{{ state('replace', 'e-sub', pattern='^Port (\\d+)$', repl='Port 2222 # was \\1') }}
{{ state('replace', 'e-none', pattern='nothing', repl='x') }}
{{ state('replace', 'e-app', pattern='^Key .*', repl='Key é', append_if_not_found=true) }}
{{ state('replace', 'e-pre', pattern='^Key .*', repl='x', not_found_content='first', prepend_if_not_found=true) }}
{{ state('replace', 'e-count', pattern='Listen', repl='Hear', count=1) }}
{{ state('replace', 'e-flags', pattern='^user=(?!z)\\w+', repl='user=z', flags=['I', 'MULTILINE']) }}
{{ state('replace', 'e-literal', pattern='joe', repl='a\\1b', backslash_literal=true) }}
{{ state('replace', 'e-hidden', pattern='joe', repl='secret', show_changes=false) }}
{{ state('replace', 'e-nobak', pattern='22', repl=80, backup=false) }}
{{ state('replace', 'e-crlf', pattern='^a=\\d', repl='a=5') }}
{{ state('replace', 'e-empty', pattern='^a', repl='a', append_if_not_found=true) }}
{{ state('replace', 'e-latin', pattern='key=1', repl='key=2') }}
{{ state('replace', 'm-bin', pattern='a', repl='b') }}
{{ state('replace', 'no-file', pattern='a', repl='b') }}
{{ state('replace', 'no-file2', pattern='a', repl='b', ignore_if_missing=true) }}
{{ state('comment', 'e-comment', regex='^Port 22$') }}
{{ state('comment', 'e-commented', regex='^Debug') }}
{{ state('comment', 'e-miss', regex='^Nothing') }}
{{ state('uncomment', 'e-uncomment', regex='Debug yes', backup=false) }}
{{ state('uncomment', 'e-commented', regex='Port') }}
{{ state('append', 'a-have', text=['two', 'four', 'five\nsix']) }}
{{ state('append', 'a-ws', text='  two\nthree  ') }}
{{ state('append', 'a-open', text="it's \"x\" (1)") }}
{{ state('append', 'a-src', source='salt://line.jinja', context={'a': 1}) }}
{{ state('append', 'a-hidden', text='secret', show_changes=false) }}
{{ state('append', 'a/new', text='x', makedirs=true) }}
{{ state('prepend', 'p-have', text=['two', 'zero']) }}
{{ state('prepend', 'p-head', text=['two'], header=true) }}
{{ state('line', 'l-replace', mode='replace', match='Listen a', content='Hear a') }}
{{ state('line', 'l-delete', mode='delete', match='^user') }}
{{ state('line', 'l-after', mode='ensure', after='Port', content='Next') }}
{{ state('line', 'l-before', mode='insert', before='^end', content='Last') }}
{{ state('line', 'l-start', mode='insert', location='start', content='First') }}
{{ state('line', 'l-end', mode='insert', location='end', content='Last') }}
{{ state('line', 'l-between', mode='ensure', after='Port', before='Listen b', content='Mid') }}
{{ state('line', 'l-many', mode='ensure', after='Listen', content='x') }}
{{ state('keyvalue', 'k-one', key='user', value='ann') }}
{{ state('keyvalue', 'k-many', key_values={'Port': 23, 'New': 'x'}, separator=' ', append_if_not_found=true) }}
{{ state('keyvalue', 'k-uncomment', key='size', value='2', uncomment='# ') }}
{{ state('keyvalue', 'k-pre', key_values={'a': '1', 'b': '2'}, prepend_if_not_found=true) }}
{{ state('keyvalue', 'k-prune', key='user', value='joe', prune=true) }}
{{ state('keyvalue', 'k-case', key='user', value='JOE', key_ignore_case=true, value_ignore_case=true) }}
{{ state('keyvalue', 'k-new', key='a', value='b', create_if_missing=true) }}
{{ state('keyvalue', 'k-none', key='a', value='b') }}
{{ state('blockreplace', 'b-have', marker_start='# BEGIN', marker_end='# END', content='new\nlines') }}
{{ state('blockreplace', 'b-new', content='x\n', append_if_not_found=true) }}
{{ state('blockreplace', 'b-pre', source='salt://line.jinja', context={'a': 1}, prepend_if_not_found=true, backup=false) }}
{{ state('blockreplace', 'b-after', content='x', insert_after_match='^Port') }}
{{ state('blockreplace', 'b-none', content='x') }}
{{ state('blockreplace', 'b-open', marker_start='# BEGIN', marker_end='# END') }}
{{ state('accumulated', 'gathered', filename=root ~ '/b-acc', text='one', require_in=[{'file': 'b-acc blockreplace'}]) }}
{{ state('blockreplace', 'b-acc', content='own', append_if_not_found=true) }}
