SET check_function_bodies = false;
CREATE FUNCTION public.brine_claim(wanted text, member text, token text, moment bigint, within bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
	earlier brine_claims;
BEGIN
	PERFORM pg_advisory_xact_lock(1, hashtext('brine ' || wanted));
	SELECT * INTO earlier FROM brine_claims WHERE key = wanted
		AND (within = 0 OR at > moment - within - 3600000000 AND token = ANY (tokens)) LIMIT 1;
	IF FOUND THEN
		RETURN earlier.winner = token;
	END IF;
	SELECT * INTO earlier FROM brine_claims WHERE key = wanted AND at BETWEEN moment - within AND moment + within
		AND member <> ALL (members) ORDER BY at LIMIT 1;
	IF FOUND THEN
		UPDATE brine_claims SET members = members || member, tokens = tokens || token WHERE key = wanted AND at = earlier.at AND winner = earlier.winner;
		RETURN false;
	END IF;
	INSERT INTO brine_claims VALUES (wanted, moment, token, ARRAY[member], ARRAY[token]);
	RETURN true;
END $$;
CREATE FUNCTION public.brine_now() RETURNS bigint
    LANGUAGE sql
    AS $$SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint$$;
CREATE TABLE public.brine_batches (
    run text NOT NULL,
    after bigint NOT NULL,
    last bigint NOT NULL,
    at bigint NOT NULL,
    events integer NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.brine_claims (
    key text NOT NULL,
    at bigint NOT NULL,
    winner text NOT NULL,
    members text[] NOT NULL,
    tokens text[] NOT NULL
);
CREATE TABLE public.brine_data (
    bank text NOT NULL,
    minion text NOT NULL,
    at bigint NOT NULL,
    member text NOT NULL,
    run text NOT NULL,
    serial bigint NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.brine_jobs (
    run text NOT NULL,
    number bigint NOT NULL,
    at bigint NOT NULL,
    jid text NOT NULL,
    payload bytea NOT NULL
);
CREATE TABLE public.brine_keys (
    id text NOT NULL,
    folder text NOT NULL,
    pem text NOT NULL,
    version bigint NOT NULL,
    removed bigint NOT NULL,
    serial bigint NOT NULL
);
CREATE TABLE public.brine_members (
    id text NOT NULL,
    run text NOT NULL,
    address text NOT NULL,
    seen bigint NOT NULL,
    stopped boolean NOT NULL,
    published bigint NOT NULL,
    presence bigint NOT NULL,
    present text[] NOT NULL
);
CREATE TABLE public.brine_schema (
    version integer NOT NULL
);
CREATE TABLE public.brine_serials (
    name text NOT NULL,
    serial bigint NOT NULL
);
CREATE TABLE public.brine_streams (
    run text NOT NULL,
    member text NOT NULL,
    shipped bigint NOT NULL,
    begun bigint NOT NULL
);
INSERT INTO public.brine_batches VALUES ('e26954a235cab8a2e2ab2d333f425225', 0, 1, 1798196904844361, 1, '\x919601cf0006637357bf16e5c40568656c6c6fc42a81a65f7374616d70d920323032362d31322d32355431313a30383a32342e3739353135322b30303a3030c400c400');
INSERT INTO public.brine_claims VALUES ('taken', 1798196904815766, '09de802c5c7a09c993dca9cf170382e8', '{old}', '{09de802c5c7a09c993dca9cf170382e8}');
INSERT INTO public.brine_data VALUES ('grains', 'web1', 1798196904801327, 'old', 'e26954a235cab8a2e2ab2d333f425225', 1798196904853320, '\x86a6677261696e73c40b81a26f73a644656269616ea670696c6c6172c400a3656e76a0a6646967657374a0a87265766973696f6ea0a66d656d626572a36f6c64');
INSERT INTO public.brine_keys VALUES ('web1', 'minions', '-----BEGIN PUBLIC KEY-----
MIIBIjANBgkqhkiG9w0BAQEFAAOCAQ8AMIIBCgKCAQEAwego1t0j/dERsECPOpio
Nm05n81x5FPlR5SV/WVo1MM1B0NXP3dRfLQnzVrVAeEvb35TQoiV/pDvPIdTbiZc
yU0e199FsmaA73hLDDVZO22AoHFM9mitvWZ1+w3VaX/aKKSzHX+uTcviJPRTYEZL
qJ4MkDpFkUVgU1bbSMeo1FUy7EONgILUHO4jA2rpkC/iDIBLZypKIMi0UK7ZTsG2
uI0tkGokM0G/S737pzctH6/4giaIKeKNJuvYofkI1YfTLYE3lnsZaNXFmUgtjJRS
uDRRC9nmwfwis4A6JgA2CCD0wYobitfeMIBI+/UPhtLBmtYx++WKgfBrSLNKJYYM
YQIDAQAB
-----END PUBLIC KEY-----', 1798196904823094, 0, 1);
INSERT INTO public.brine_members VALUES ('old', 'e26954a235cab8a2e2ab2d333f425225', '127.0.0.1:0', 1798196904697318, true, 0, 1798196904895277, '{}');
INSERT INTO public.brine_schema VALUES (1);
INSERT INTO public.brine_serials VALUES ('keys', 1);
INSERT INTO public.brine_serials VALUES ('data', 1798196904853320);
INSERT INTO public.brine_streams VALUES ('e26954a235cab8a2e2ab2d333f425225', 'old', 1, 1798196904844103);
ALTER TABLE ONLY public.brine_batches
    ADD CONSTRAINT brine_batches_pkey PRIMARY KEY (run, last);
ALTER TABLE ONLY public.brine_claims
    ADD CONSTRAINT brine_claims_pkey PRIMARY KEY (key, at, winner);
ALTER TABLE ONLY public.brine_data
    ADD CONSTRAINT brine_data_pkey PRIMARY KEY (bank, minion);
ALTER TABLE ONLY public.brine_jobs
    ADD CONSTRAINT brine_jobs_pkey PRIMARY KEY (run, number);
ALTER TABLE ONLY public.brine_keys
    ADD CONSTRAINT brine_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.brine_members
    ADD CONSTRAINT brine_members_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.brine_schema
    ADD CONSTRAINT brine_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.brine_serials
    ADD CONSTRAINT brine_serials_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.brine_streams
    ADD CONSTRAINT brine_streams_pkey PRIMARY KEY (run);
CREATE INDEX brine_batches_by_time ON public.brine_batches USING btree (at);
CREATE INDEX brine_claims_by_time ON public.brine_claims USING btree (at);
CREATE INDEX brine_data_by_serial ON public.brine_data USING btree (serial);
CREATE INDEX brine_keys_by_serial ON public.brine_keys USING btree (serial);
