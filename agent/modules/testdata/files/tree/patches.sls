{% from 'macros.jinja' import state %}
{{ state('patch', 'p-fix', source='salt://fix.patch') }}
{{ state('patch', 'p-bad', source='salt://fix.patch') }}
