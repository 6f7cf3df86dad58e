//! The stable codes of errors and warnings. The docs' list is generated from this file.

use serde::{Deserialize, Serialize};

/// Whose doing an error is, and so what mends it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The pipeline file, its params or the command line.
    Pipeline,
    /// A value or a file that the pipeline read.
    Data,
    /// An API or another system that the pipeline called.
    Remote,
    /// The machine, or the services that Rowcrew runs on.
    System,
    /// Nobody's: a warning, after which the run goes on.
    Warning,
}

macro_rules! codes {
    ($($fault:ident { $($variant:ident $name:literal $meaning:literal,)* })*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Code {
            $($(#[doc = $meaning] #[serde(rename = $name)] $variant,)*)*
        }

        impl Code {
            pub const ALL: &[Code] = &[$($(Code::$variant,)*)*];

            pub fn as_str(self) -> &'static str {
                match self { $($(Code::$variant => $name,)*)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $($(Code::$variant => $meaning,)*)* }
            }

            pub fn fault(self) -> Fault {
                match self { $($(Code::$variant => Fault::$fault,)*)* }
            }
        }
    };
}

codes! {
    Pipeline {
        Usage "usage" "A flag, an argument or a setting of the command is wrong.",
        InvalidYaml "invalid_yaml" "The pipeline file is not well-formed YAML.",
        UnknownKey "unknown_key" "The file has a key that means nothing there.",
        MissingSetting "missing_setting" "A required setting is absent.",
        InvalidSetting "invalid_setting" "A setting's value is not one that it takes, or contradicts another.",
        MissingParam "missing_param" "A param with no default was not given.",
        InvalidParam "invalid_param" "A param's value does not fit its type.",
        UnknownParam "unknown_param" "A param is given or read that the file does not declare.",
        UnknownNode "unknown_node" "A node is named that the file does not have.",
        UnknownNodeType "unknown_node_type" "A node's `type` is not in the catalogue.",
        UnknownPort "unknown_port" "A port is read that the node does not have.",
        UnknownConnection "unknown_connection" "A connection is named that the file does not have.",
        UnknownColumn "unknown_column" "A column is read that the stream does not have.",
        AmbiguousColumn "ambiguous_column" "A name matches several columns that differ only in case or spaces.",
        DuplicateColumn "duplicate_column" "Two columns would have one name.",
        UnknownVariable "unknown_variable" "A variable or `SYS` name is read that nothing sets.",
        AmbiguousVariable "ambiguous_variable" "A variable is read behind several branches that each give it a value.",
        UnknownFunction "unknown_function" "An expression calls a function that does not exist.",
        Cycle "cycle" "Nodes depend on each other in a circle.",
        MisplacedNode "misplaced_node" "A node lacks the input that it needs, or has one that it cannot take.",
        InvalidExpression "invalid_expression" "An expression does not parse, or uses SQL that is not scalar.",
        InvalidTemplate "invalid_template" "A template, or the JSON or XML that it would make, is malformed.",
        CodeSyntax "code_syntax" "A Code node's JavaScript does not parse.",
        CodeFailed "code_failed" "A Code node's JavaScript threw, or waits for a promise that nothing settles.",
        CodeResult "code_result" "A Code node returned what is no row, or a `pairedItem` that is no input row.",
        CodeTimeout "code_timeout" "A Code node ran for longer than `MAX_CODE_TIME`.",
        CodeMemory "code_memory" "A Code node needs more memory than `MAX_CODE_MEMORY`.",
        NodeCallOutsideLoop "node_call_outside_loop" "A Node Call stands outside a Loop's body.",
        TargetNotFound "target_not_found" "A Node Call's `target` is no node of the pipeline.",
        TargetNotAllowed "target_not_allowed" "A Node Call's `target` is of a type that cannot be called.",
        MissingReference "missing_reference" "A binding or a cache key reads a path that the item lacks.",
        TypeMismatch "type_mismatch" "An operation does not apply to a column's type.",
        SecretMissing "secret_missing" "A secret is set neither in the secrets folder nor in the environment.",
        LimitExceeded "limit_exceeded" "Something is larger or deeper than its limit; the message names the setting.",
        SourceChanged "source_changed" "A resume is refused: a source changed, or a request that has sent writes.",
        BudgetSpent "budget_spent" "A node has made its `max_calls`.",
        FileRefused "file_refused" "On a server, a path is not an upload, a file of the project, or within `DATA_DIRS`.",
        ReadOnlyDatabase "read_only_database" "On a server, a node would write to an SQLite file that was uploaded.",
        TokenRefused "token_refused" "The server needs a token, and got none, or one that is unknown or has expired.",
        AccessDenied "access_denied" "The token does not allow that in that project.",
        RunNotFound "run_not_found" "The project has no run of that id.",
        KeyNotFound "key_not_found" "The cache has no such key in that namespace.",
        RowsNotKept "rows_not_kept" "The run was not made with `--keep-rows`, or its retention has ended.",
        RowNotFound "row_not_found" "The node gave no row of that number.",
        SaveConflict "save_conflict" "A pipeline or file on a server has been saved or removed since it was opened.",
        RunLive "run_live" "The run, or another of an `exclusive` pipeline, is still going.",
        NotResumable "not_resumable" "The run succeeded, or its retention has ended.",
    }
    Data {
        FileNotFound "file_not_found" "A file to read does not exist, or a glob matches none.",
        FileExists "file_exists" "A file to write exists, and `if_exists` is `fail`.",
        MalformedFile "malformed_file" "A file is not in its format.",
        MalformedRow "malformed_row" "A record has more or fewer fields than the header.",
        AmbiguousFile "ambiguous_file" "A file can be read in several ways; the message names the setting that decides.",
        MalformedXml "malformed_xml" "A value is not well-formed XML, or declares an entity.",
        InvalidEncoding "invalid_encoding" "Bytes are not text in the encoding that applies.",
        InvalidValue "invalid_value" "A value does not fit its declared type, or the place where it would land.",
        CastFailed "cast_failed" "A value cannot be converted to the type that an expression needs.",
        DivisionByZero "division_by_zero" "A number is divided by zero.",
        Overflow "overflow" "A result is too large for its type.",
        ExpressionFailed "expression_failed" "A function refused its arguments.",
        UnsafePathValue "unsafe_path_value" "A value would change the shape of a URL's path or a file's path.",
        UnsafeHeaderValue "unsafe_header_value" "A value holds a character that a header cannot carry.",
        HostRefused "host_refused" "A value or a redirect leads off the connection's origin, or a host is not among `ALLOWED_HOSTS`.",
        BufferLimit "buffer_limit" "A Buffer All has more rows than it may hold.",
        PivotTooWide "pivot_too_wide" "A pivot would make more columns than its `max_columns`.",
        PivotDuplicate "pivot_duplicate" "A pivot has two values for one cell, and no `aggregate`.",
        SeveralMatches "several_matches" "A row matches several rows of a lookup whose `matches` is `error`.",
        LinkAmbiguous "link_ambiguous" "`.item` is read for a row that came from several rows of that node.",
        LinkMissing "link_missing" "`.item` is read for a row that nothing ties to a row of that node.",
        ConstraintViolated "constraint_violated" "A database refused rows that break one of its constraints.",
        TooManyFailures "too_many_failures" "More rows failed than `max_failed`.",
    }
    Remote {
        HttpStatus "http_status" "The API answered with a status that is no success.",
        ConnectFailed "connect_failed" "The request never left: DNS, connecting or TLS failed.",
        NoAnswer "no_answer" "A read timed out or lost its connection, on every try.",
        OutcomeUnknown "outcome_unknown" "A write may have been processed, so it was not sent again.",
        AnswerRejected "answer_rejected" "`fail_when` held, or `retry_when` still held on the last try.",
        InvalidAnswer "invalid_answer" "An answer is not in the format or the charset that it should be in.",
        AnswerTooLarge "answer_too_large" "An answer is larger than its limit.",
        SecretInAnswer "secret_in_answer" "An answer repeats a secret, and cannot be read once that is masked.",
        PaginationCycle "pagination_cycle" "A page that has records leads back to an earlier page.",
        RecordRefused "record_refused" "Salesforce refused one record of a request; the message has its words.",
        RateLimited "rate_limited" "The API asked for a pause longer than `max_wait`, or its quota is spent.",
        LoginRefused "login_refused" "A server refused the connection's user, password or key.",
        HostKeyRefused "host_key_refused" "An SFTP server's key is not one that the connection trusts.",
        TransferFailed "transfer_failed" "A file server refused to list, read or write, or the transfer broke off.",
        MailRefused "mail_refused" "A mail server refused a mail, its sender or one of its recipients.",
        TableNotFound "table_not_found" "A table to read does not exist.",
        Deadlock "deadlock" "A database undid a transaction because it was at odds with another.",
        DatabaseError "database_error" "A database refused a statement; the message has its words.",
        ConnectionDown "connection_down" "100 calls in a row could not connect or got 401.",
    }
    System {
        Io "io_error" "A file could not be read or written.",
        DiskFull "disk_full" "A disk has no room left.",
        StateUnavailable "state_unavailable" "The state store or the queue failed.",
        CacheUnavailable "cache_unavailable" "The cache refused a read or a write, or gave no answer within `CACHE_TIMEOUT`.",
        ServerUnavailable "server_unavailable" "The server cannot be reached, or its answer makes no sense.",
        NewerFormat "newer_format" "Something stored or sent was written by a later version of Rowcrew.",
        CorruptState "corrupt_state" "Something stored or sent is damaged, or is missing.",
        WorkerLost "worker_lost" "A task's worker died three times running.",
        NoWorker "no_worker" "No worker took a test run, a sample or a connection test.",
        TestTimeout "test_timeout" "A test run, a sample or a connection test did not end within `TEST_TIMEOUT`.",
        Cancelled "cancelled" "The run was cancelled or interrupted.",
        Internal "internal" "A fault in Rowcrew itself.",
    }
    Warning {
        RowsFailed "rows_failed" "Rows failed, and the run went on.",
        RowsSkipped "rows_skipped" "Rows whose outcome is unknown were passed on with null columns.",
        NotPreviewed "not_previewed" "A preview could not run a node for some rows without a write that it skipped.",
        QuotedColumn "quoted_column" "Double-quoted text is also a column's name.",
        ColumnClash "column_clash" "A column was renamed because its name was taken.",
        ExtraFields "extra_fields" "Later answers had fields that the first lacked.",
        ExtraRecords "extra_records" "An answer had several records, and the first was used.",
        NoRecords "no_records" "No answer had records, so no columns were learned.",
        PagesLeft "pages_left" "The last page that was read says that there are more, and leads to none.",
        SecretMasked "secret_masked" "An answer repeats a secret, so a column has `[secret]` in its place.",
        SkippedLines "skipped_lines" "Title lines above a file's header were passed over.",
        OtherSheets "other_sheets" "A workbook has several sheets and `sheet` is not set, so the first was read.",
        NotCalculated "not_calculated" "A workbook holds no value for a formula, so its cell was read as null.",
        NumbersAsText "numbers_as_text" "A workbook's column holds only numbers, some stored as text, so it is ordered as text.",
        ValuesLeftOut "values_left_out" "Rows were left out of a pivot because their value is not in `values`.",
        UnusedBinding "unused_binding" "A binding is neither a setting of the target nor a name that it reads.",
        ConstantKey "constant_key" "A cache key is the same for every item.",
        NeverCached "never_cached" "Nothing on a cache's `miss` branch fills its `value_column`, so nothing is written back.",
        MergeAdvised "merge_advised" "A cache hit would return another item's input columns, unless `merge` is set.",
        LinkedByPosition "linked_by_position" "`.item` is read through Code whose rows are linked only by their order.",
        MixedTypes "mixed_types" "A union's column has no exact common type, so it is `json`.",
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.as_str())
    }
}
