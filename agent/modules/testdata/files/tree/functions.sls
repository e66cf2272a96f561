{% set r, url = pillar.root ~ '/', pillar.url %}
{% for fun, arguments in [
  ('file.append', [r ~ 'x-app', 'a', 'b']), ('file.prepend', [r ~ 'x-pre', 'a']), ('file.write', [r ~ 'x-new', 'a', 1]),
  ('file.replace', [r ~ 'x-replace', 'joe', 'ann']), ('file.replace', [r ~ 'x-replace', 'ann', '', {'search_only': true}]),
  ('file.line', [r ~ 'x-line', {'content': 'Port 1'}, {'match': 'Port'}, {'mode': 'replace'}]),
  ('file.blockreplace', [r ~ 'x-block', {'content': 'x'}, {'append_if_not_found': true}]),
  ('file.comment', [r ~ 'x-comment', 'Port']), ('file.uncomment', [r ~ 'x-comment', 'Debug']),
  ('file.copy', [r ~ 'x-copy', r ~ 'x-copied']), ('file.copy', [r ~ 'x-tree', r ~ 'x-tree2', {'recurse': true}]),
  ('file.move', [r ~ 'x-move', r ~ 'x-tree']), ('file.rename', [r ~ 'x-copied', r ~ 'x-renamed']),
  ('file.remove', [r ~ 'x-rm']), ('file.mkdir', [r ~ 'x/a/b', {'mode': '0750'}]), ('file.makedirs', [r ~ 'y/a/b']),
  ('file.rmdir', [r ~ 'x-empty', {'recurse': true}, {'verbose': true}]), ('file.set_mode', [r ~ 'x-mode', '0600']),
  ('file.symlink', ['one', r ~ 'x-link']), ('file.link', [r ~ 'x-mode', r ~ 'x-hard']), ('file.is_hardlink', [r ~ 'x-hard']), ('file.touch', [r ~ 'x-touched']),
  ('file.truncate', [r ~ 'x-app', 4]), ('file.diskusage', [r ~ 'x-find']), ('file.path_exists_glob', [r ~ 'x-f*']), ('file.pardir', []),
  ('file.check_hash', [r ~ 'm-same', 'md5:deed54b823522e0525693b090363f9df']), ('file.get_diff', [r ~ 'm-diff', r ~ 'm-same']),
  ('file.get_source_sum', [{'source': 'x/plain.txt'}, {'source_hash': 'salt://SUMS'}]), ('file.source_list', [['salt://no', 'salt://run.sh'], '', 'base']),
  ('file.find', [r ~ 'x-find']), ('file.find', [r ~ 'x-find', {'type': 'f'}, {'print': 'name,size,type'}]), ('file.find', [r ~ 'x-fin?', {'name': '*.txt'}]),
  ('file.find', [r ~ 'x-find', {'maxdepth': 1}, {'mindepth': 1}, {'mtime': '-1d'}]), ('file.find', [r ~ 'x-rmdir', {'size': '-1k'}, {'iregex': 'G'}, {'delete': 'f'}]),
  ('cp.get_file_str', ['salt://plain.txt']), ('cp.get_file_str', ['salt://no']), ('cp.get_file_str', [url ~ '/run.sh']),
  ('cp.list_master', [{'prefix': 'src/'}]), ('cp.list_master_dirs', [{'prefix': 'src'}]), ('cp.list_master_symlinks', []), ('cp.list_states', []), ('cp.envs', []),
  ('cp.get_file', ['salt://plain.txt', r ~ 'got/file', {'makedirs': true}]), ('cp.get_file', ['salt://no', r ~ 'got/no']),
  ('cp.get_dir', ['salt://src/sub', r ~ 'got']), ('cp.get_url', [url ~ '/run.sh', r ~ 'got/']), ('cp.get_url', [url ~ '/run.sh', none]),
  ('cp.get_template', ['salt://line.jinja', r ~ 'got/line', {'a': 5}]),
  ('cp.cache_file', ['salt://run.sh']), ('cp.cache_file', ['salt://no']), ('cp.cache_files', [['salt://SUMS', url ~ '/SUMS?a=1']]), ('cp.cache_dir', ['salt://more']),
  ('cp.is_cached', ['salt://run.sh']), ('cp.is_cached', ['salt://fix.patch']), ('cp.cache_dest', ['salt://a/b?saltenv=dev']), ('cp.cache_local_file', [r ~ 'm-same']),
  ('cp.hash_file', ['salt://run.sh']), ('cp.hash_file', [r ~ 'm-same']), ('cp.stat_file', ['salt://run.sh']),
  ('cp.recv_chunked', [r ~ 'got/chunk', 'aGk=', false, false, 416]),
  ('archive.list', ['salt://app.zip', {'verbose': true}]), ('archive.list', [r ~ 'local.tar.gz', {'strip_components': 1}]),
  ('archive.unzip', [pillar.tree ~ '/app.zip', r ~ 'unzipped']), ('archive.tar', ['xzvf', r ~ 'local.tar.gz', {'dest': r ~ 'y'}]),
  ('hashutil.digest', ['x']), ('hashutil.sha512_digest', ['é']), ('hashutil.digest_file', [r ~ 'm-same', 'sha256']),
  ('hashutil.base64_encodestring', ['x' * 70]), ('hashutil.base64_b64encode', ['é']), ('hashutil.base64_b64decode', ['w6k=']), ('hashutil.base64_encodefile', [r ~ 'm-bin']),
  ('hashutil.base64_decodefile', ['aGk=', r ~ 'got/decoded']), ('hashutil.hmac_compute', ['a', 'b']), ('hashutil.hmac_signature', ['a', 'b', 'c']),
  ('http.query', [url ~ '/run.sh']), ('http.query', [url ~ '/no']),
  ('http.query', [url ~ '/echo', {'method': 'POST'}, {'data': {'a': 'b c'} }, {'params': {'q': 1} }, {'header_dict': {'X-Word': 'w'} }, {'username': 'u'}, {'password': 'p'},
    {'decode': true}, {'status': true}, {'text': true}]),
] %}
{{ '%02d' % loop.index }} {{ fun }}:
  test.show_notification:
    - text: {{ ('' if opts.test else salt[fun](*arguments|reject('mapping'), **dict(arguments|select('mapping')|map('dictsort')|map('first')))|json|string ~ ' ')|default('-', true)|json }}
{% endfor %}
filter:
  test.show_notification:
    - text: {{ ((url ~ '/run.sh')|http_query(status=true))|json|string|json }}
