{% from 'macros.jinja' import state, root %}
{% set x, local = 'archive.extracted', root ~ '/local.tar.gz' %}
{{ state(x, 'a-gz', source=local) }}
{{ state(x, 'a-bz2', source='salt://app.tar.bz2', trim_output=2) }}
{{ state(x, 'a-xz', source='salt://app.tar.xz') }}
{{ state(x, 'a-zip', source='salt://app.zip') }}
{{ state(x, 'a-strip', source=local, options='--strip-components=1', enforce_toplevel=false) }}
{{ state(x, 'a-bomb', source='salt://flat.tgz') }}
{{ state(x, 'a-skip', source=local, if_missing=root) }}
{{ state(x, 'a-misfit', source=local) }}
{{ state(x, 'a-forced', source=local, force=true) }}
{{ state(x, 'a-clean', source=local, clean=true) }}
{{ state(x, 'a-again', source=local, overwrite=true) }}
{{ state(x, 'a-web', source=pillar.url ~ '/app.tar.gz', source_hash=salt.file.get_hash(local), source_hash_update=true, keep_source=false) }}
{{ state(x, 'a-wrong', source=pillar.url ~ '/app.zip', source_hash=salt.file.get_hash(local)) }}
{{ state(x, 'a-unverified', source=pillar.url ~ '/app.zip') }}
{{ state(x, 'a-unknown', source='salt://plain.txt') }}
