-- The tables of pg_catalog, with the columns of PostgreSQL 15. An oid is a bigint here.
-- A column that a row does not set has its DEFAULT; without one it is false, 0 or NULL, by its type.

CREATE TABLE pg_namespace (oid bigint, nspname text, nspowner bigint DEFAULT 10, nspacl text[]);

CREATE TABLE pg_class (
  oid bigint, relname text, relnamespace bigint, reltype bigint, reloftype bigint, relowner bigint DEFAULT 10,
  relam bigint, relfilenode bigint, reltablespace bigint, relpages integer, reltuples real DEFAULT -1,
  relallvisible integer, reltoastrelid bigint, relhasindex boolean, relisshared boolean,
  relpersistence text DEFAULT 'p', relkind text, relnatts smallint, relchecks smallint, relhasrules boolean,
  relhastriggers boolean, relhassubclass boolean, relrowsecurity boolean, relforcerowsecurity boolean,
  relispopulated boolean DEFAULT true, relreplident text DEFAULT 'd', relispartition boolean,
  relacl text[], reloptions text[], relpartbound text);

CREATE TABLE pg_attribute (
  attrelid bigint, attname text, atttypid bigint, attstattarget integer DEFAULT -1, attlen smallint, attnum smallint,
  attndims integer, atttypmod integer, attstorage text, attcompression text DEFAULT '', attnotnull boolean,
  atthasdef boolean, atthasmissing boolean, attidentity text DEFAULT '', attgenerated text, attisdropped boolean,
  attislocal boolean DEFAULT true, attinhcount integer, attcollation bigint, attacl text[], attoptions text[],
  attfdwoptions text[]);

CREATE TABLE pg_attrdef (oid bigint, adrelid bigint, adnum smallint, adbin text);

CREATE TABLE pg_index (
  indexrelid bigint, indrelid bigint, indnatts smallint, indnkeyatts smallint, indisunique boolean DEFAULT true,
  indnullsnotdistinct boolean, indisprimary boolean DEFAULT true, indisexclusion boolean,
  indimmediate boolean DEFAULT true, indisclustered boolean, indisvalid boolean DEFAULT true,
  indisready boolean DEFAULT true, indislive boolean DEFAULT true, indisreplident boolean,
  indkey smallint[], indoption smallint[], indexprs text, indpred text);

CREATE TABLE pg_constraint (
  oid bigint, conname text, connamespace bigint, contype text DEFAULT 'p', condeferrable boolean, condeferred boolean,
  convalidated boolean DEFAULT true, conrelid bigint, contypid bigint, conindid bigint, conparentid bigint,
  confrelid bigint, confupdtype text DEFAULT ' ', confdeltype text DEFAULT ' ', confmatchtype text DEFAULT ' ',
  conislocal boolean DEFAULT true, coninhcount integer, connoinherit boolean DEFAULT true,
  conkey smallint[], confkey smallint[], conbin text);

CREATE TABLE pg_type (
  oid bigint, typname text, typnamespace bigint DEFAULT 11, typowner bigint DEFAULT 10, typlen smallint DEFAULT -1,
  typtype text DEFAULT 'b', typcategory text, typisdefined boolean DEFAULT true, typdelim text DEFAULT ',',
  typrelid bigint, typelem bigint, typarray bigint, typinput bigint, typnotnull boolean, typbasetype bigint,
  typtypmod integer DEFAULT -1, typndims integer, typcollation bigint, typdefault text, typacl text[]);

CREATE TABLE pg_proc (
  oid bigint, proname text, pronamespace bigint, proowner bigint DEFAULT 10, prolang bigint, provariadic bigint,
  prokind text, prosecdef boolean, proleakproof boolean, proisstrict boolean, proretset boolean, provolatile text,
  proparallel text DEFAULT 's', pronargs smallint, pronargdefaults smallint, prorettype bigint, proargtypes text,
  proallargtypes bigint[], proargmodes text[], proargnames text[], prosrc text, probin text, prosqlbody text,
  proconfig text[], proacl text[]);

CREATE TABLE pg_language (
  oid bigint, lanname text, lanowner bigint DEFAULT 10, lanispl boolean, lanpltrusted boolean DEFAULT true,
  lanplcallfoid bigint, lanacl text[]);

CREATE TABLE pg_description (objoid bigint, classoid bigint, objsubid integer, description text);

CREATE TABLE pg_database (
  oid bigint, datname text, datdba bigint DEFAULT 10, encoding integer DEFAULT 6, datlocprovider text DEFAULT 'c',
  datistemplate boolean, datallowconn boolean DEFAULT true, datconnlimit integer DEFAULT -1,
  dattablespace bigint DEFAULT 1663, datcollate text DEFAULT 'C', datctype text DEFAULT 'C', daticulocale text,
  datacl text[]);

CREATE TABLE pg_cursors (name text, is_holdable boolean, is_binary boolean, is_scrollable boolean);

CREATE TABLE pg_tablespace (oid bigint, spcname text, spcowner bigint DEFAULT 10, spcacl text[], spcoptions text[]);

CREATE TABLE pg_roles (
  rolname text, rolsuper boolean, rolinherit boolean DEFAULT true, rolcreaterole boolean, rolcreatedb boolean,
  rolcanlogin boolean DEFAULT true, rolreplication boolean, rolconnlimit integer DEFAULT -1, rolpassword text,
  rolvaliduntil timestamptz, rolbypassrls boolean, rolconfig text[], oid bigint);

CREATE TABLE pg_user (usename text, usesysid bigint, usecreatedb boolean, usesuper boolean, userepl boolean);

CREATE TABLE pg_am (oid bigint, amname text, amtype text);

CREATE TABLE pg_collation (oid bigint, collname text, collnamespace bigint DEFAULT 11, collowner bigint DEFAULT 10);

CREATE TABLE pg_foreign_table (ftrelid bigint, ftserver bigint, ftoptions text[]);

CREATE TABLE pg_foreign_server (oid bigint, srvname text, srvowner bigint DEFAULT 10, srvoptions text[]);

CREATE TABLE pg_settings (name text, setting text);

CREATE TABLE pg_tables (
  schemaname text, tablename text, tableowner text DEFAULT 'admin', tablespace text, hasindexes boolean,
  hasrules boolean, hastriggers boolean, rowsecurity boolean);

CREATE TABLE pg_views (schemaname text, viewname text, viewowner text DEFAULT 'admin', definition text);

CREATE TABLE pg_matviews (
  schemaname text, matviewname text, matviewowner text DEFAULT 'admin', tablespace text, hasindexes boolean,
  ispopulated boolean DEFAULT true, definition text);

CREATE TABLE pg_indexes (schemaname text, tablename text, indexname text, tablespace text, indexdef text);

-- Millrace has none of what the rest describe, so they are empty.

CREATE TABLE pg_auth_members (roleid bigint, member bigint, grantor bigint, admin_option boolean);

CREATE TABLE pg_enum (oid bigint, enumtypid bigint, enumsortorder real, enumlabel text);

CREATE TABLE pg_extension (oid bigint, extname text, extowner bigint, extnamespace bigint, extversion text);

CREATE TABLE pg_inherits (inhrelid bigint, inhparent bigint, inhseqno integer, inhdetachpending boolean);

CREATE TABLE pg_partitioned_table (partrelid bigint, partstrat text, partnatts smallint, partattrs smallint[]);

CREATE TABLE pg_policy (
  oid bigint, polname text, polrelid bigint, polcmd text, polpermissive boolean, polroles bigint[], polqual text,
  polwithcheck text);

CREATE TABLE pg_publication (
  oid bigint, pubname text, pubowner bigint, puballtables boolean, pubinsert boolean, pubupdate boolean,
  pubdelete boolean, pubtruncate boolean, pubviaroot boolean);

CREATE TABLE pg_publication_namespace (oid bigint, pnpubid bigint, pnnspid bigint);

CREATE TABLE pg_publication_rel (oid bigint, prpubid bigint, prrelid bigint, prqual text, prattrs smallint[]);

CREATE TABLE pg_range (rngtypid bigint, rngsubtype bigint, rngmultitypid bigint, rngcollation bigint);

CREATE TABLE pg_rewrite (oid bigint, rulename text, ev_class bigint, ev_type text, ev_enabled text, is_instead boolean);

CREATE TABLE pg_sequence (
  seqrelid bigint, seqtypid bigint, seqstart bigint, seqincrement bigint, seqmax bigint, seqmin bigint,
  seqcache bigint, seqcycle boolean);

CREATE TABLE pg_shdescription (objoid bigint, classoid bigint, description text);

CREATE TABLE pg_statistic_ext (
  oid bigint, stxrelid bigint, stxname text, stxnamespace bigint, stxowner bigint, stxstattarget integer,
  stxkeys smallint[], stxkind text[]);

CREATE TABLE pg_trigger (
  oid bigint, tgrelid bigint, tgparentid bigint, tgname text, tgfoid bigint, tgtype smallint, tgenabled text,
  tgisinternal boolean, tgconstraint bigint);
