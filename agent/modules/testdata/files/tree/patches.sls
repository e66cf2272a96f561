{% from 'macros.jinja' import state %}
{{ state('patch', 'p-fix', source='salt://fix.patch') }}
{{ state('patch', 'p-bad', source='salt://fix.patch') }}
{{ state('pruned', 'x-empty', recurse=true) }}
{{ state('pruned', 'a-misfit/app-1/bin/prog') }}
