//! The messages that this client uses, with only the fields that it uses. Their numbers are those of the
//! `.proto` files of HBase 2.6. `required` makes a field always be written, as proto2 servers expect.

/// Declares messages, so that each field takes one line.
macro_rules! messages {
    ($($name:ident { $($field:ident: $kind:ty = ($($wire:tt)*),)* })*) => {
        $(#[derive(Clone, PartialEq, prost::Message)]
        pub(crate) struct $name {
            $(#[prost($($wire)*)] pub(crate) $field: $kind,)*
        })*
    };
}

// Connections and calls
messages! {
    UserInformation {
        effective_user: String = (string, required, tag = 1),
    }
    VersionInfo {
        version: String = (string, required, tag = 1),
        url: String = (string, required, tag = 2),
        revision: String = (string, required, tag = 3),
        user: String = (string, required, tag = 4),
        date: String = (string, required, tag = 5),
        checksum: String = (string, required, tag = 6),
        major: u32 = (uint32, required, tag = 7),
        minor: u32 = (uint32, required, tag = 8),
    }
    ConnectionHeader {
        user: UserInformation = (message, required, tag = 1),
        service: String = (string, required, tag = 2),
        cell_codec: String = (string, required, tag = 3),
        version: VersionInfo = (message, required, tag = 5),
    }
    RequestHeader {
        call_id: u32 = (uint32, required, tag = 1),
        method: String = (string, required, tag = 3),
        has_parameter: bool = (bool, required, tag = 4),
        cells: Option<Length> = (message, optional, tag = 5),
        timeout_ms: u32 = (uint32, required, tag = 7),
    }
    ResponseHeader {
        exception: Option<Exception> = (message, optional, tag = 2),
    }
    Length {
        bytes: u32 = (uint32, required, tag = 1),
    }
    Exception {
        class: String = (string, required, tag = 1),
        trace: String = (string, required, tag = 2),
        do_not_retry: bool = (bool, required, tag = 5),
    }
    Named {
        name: String = (string, required, tag = 1),
        value: Vec<u8> = (bytes, required, tag = 2),
    }
}

// Servers and regions
messages! {
    ServerName {
        host: String = (string, required, tag = 1),
        port: u32 = (uint32, required, tag = 2),
        start_code: u64 = (uint64, required, tag = 3),
    }
    Servers {
        servers: Vec<ServerName> = (message, repeated, tag = 1),
    }
    TableName {
        namespace: String = (string, required, tag = 1),
        qualifier: String = (string, required, tag = 2),
    }
    RegionInfo {
        id: u64 = (uint64, required, tag = 1),
        table: TableName = (message, required, tag = 2),
        start: Vec<u8> = (bytes, required, tag = 3),
        end: Vec<u8> = (bytes, required, tag = 4),
        is_offline: bool = (bool, required, tag = 5),
        is_split: bool = (bool, required, tag = 6),
        replica: i32 = (int32, required, tag = 7),
    }
    RegionLocation {
        region: RegionInfo = (message, required, tag = 1),
        server: Option<ServerName> = (message, optional, tag = 2),
    }
    RegionLocations {
        locations: Vec<RegionLocation> = (message, repeated, tag = 1),
    }
    RegionSpecifier {
        kind: i32 = (int32, required, tag = 1),
        value: Vec<u8> = (bytes, required, tag = 2),
    }
}

// Reads and writes
messages! {
    Column {
        family: Vec<u8> = (bytes, required, tag = 1),
        qualifiers: Vec<Vec<u8>> = (bytes, repeated, tag = 2),
    }
    Get {
        row: Vec<u8> = (bytes, required, tag = 1),
        columns: Vec<Column> = (message, repeated, tag = 2),
    }
    Mutation {
        row: Vec<u8> = (bytes, required, tag = 1),
        kind: i32 = (int32, required, tag = 2),
        durability: i32 = (int32, required, tag = 6),
        cell_count: i32 = (int32, required, tag = 8),
    }
    Action {
        index: u32 = (uint32, required, tag = 1),
        mutation: Option<Mutation> = (message, optional, tag = 2),
        get: Option<Get> = (message, optional, tag = 3),
    }
    RegionAction {
        region: RegionSpecifier = (message, required, tag = 1),
        actions: Vec<Action> = (message, repeated, tag = 3),
    }
    MultiRequest {
        regions: Vec<RegionAction> = (message, repeated, tag = 1),
    }
    RowResult {
        cell_count: i32 = (int32, required, tag = 2),
    }
    ActionResult {
        index: u32 = (uint32, required, tag = 1),
        row: Option<RowResult> = (message, optional, tag = 2),
        exception: Option<Named> = (message, optional, tag = 3),
    }
    RegionResult {
        actions: Vec<ActionResult> = (message, repeated, tag = 1),
        exception: Option<Named> = (message, optional, tag = 2),
    }
    MultiResponse {
        regions: Vec<RegionResult> = (message, repeated, tag = 1),
    }
    Comparable {
        value: Vec<u8> = (bytes, required, tag = 1),
    }
    BinaryComparator {
        comparable: Comparable = (message, required, tag = 1),
    }
    Condition {
        row: Vec<u8> = (bytes, required, tag = 1),
        family: Vec<u8> = (bytes, required, tag = 2),
        qualifier: Vec<u8> = (bytes, required, tag = 3),
        comparison: i32 = (int32, required, tag = 4),
        comparator: Named = (message, required, tag = 5),
    }
    MutateRequest {
        region: RegionSpecifier = (message, required, tag = 1),
        mutation: Mutation = (message, required, tag = 2),
        condition: Condition = (message, required, tag = 3),
    }
    MutateResponse {
        is_processed: bool = (bool, required, tag = 2),
    }
}

// Scans
messages! {
    KeyOnlyFilter {
        length_as_value: bool = (bool, required, tag = 1),
    }
    ColumnRangeFilter {
        from: Vec<u8> = (bytes, required, tag = 1),
        includes_from: bool = (bool, required, tag = 2),
        to: Vec<u8> = (bytes, required, tag = 3),
        includes_to: bool = (bool, required, tag = 4),
    }
    FilterList {
        operator: i32 = (int32, required, tag = 1),
        filters: Vec<Named> = (message, repeated, tag = 2),
    }
    Scan {
        columns: Vec<Column> = (message, repeated, tag = 1),
        start: Vec<u8> = (bytes, required, tag = 3),
        stop: Vec<u8> = (bytes, required, tag = 4),
        filter: Option<Named> = (message, optional, tag = 5),
        reply_bytes: u64 = (uint64, required, tag = 10),
        is_reversed: bool = (bool, required, tag = 15),
    }
    ScanRequest {
        region: Option<RegionSpecifier> = (message, optional, tag = 1),
        scan: Option<Scan> = (message, optional, tag = 2),
        scanner: Option<u64> = (uint64, optional, tag = 3),
        rows: u32 = (uint32, required, tag = 4),
        closes: bool = (bool, required, tag = 5),
        sequence: Option<u64> = (uint64, optional, tag = 6),
        handles_partials: bool = (bool, required, tag = 7),
        handles_heartbeats: bool = (bool, required, tag = 8),
    }
    ScanResponse {
        cell_counts: Vec<u32> = (uint32, repeated, tag = 1),
        scanner: Option<u64> = (uint64, optional, tag = 2),
        has_more: Option<bool> = (bool, optional, tag = 3),
        are_partial: Vec<bool> = (bool, repeated, tag = 7),
        has_more_in_region: Option<bool> = (bool, optional, tag = 8),
    }
}

// Administration
messages! {
    Setting {
        name: Vec<u8> = (bytes, required, tag = 1),
        value: Vec<u8> = (bytes, required, tag = 2),
    }
    FamilySchema {
        name: String = (string, required, tag = 1),
        settings: Vec<Setting> = (message, repeated, tag = 2),
    }
    TableSchema {
        name: TableName = (message, required, tag = 1),
        settings: Vec<Setting> = (message, repeated, tag = 2),
        families: Vec<FamilySchema> = (message, repeated, tag = 3),
    }
    TableSchemas {
        schemas: Vec<TableSchema> = (message, repeated, tag = 1),
    }
    TableRequest {
        table: TableName = (message, required, tag = 1),
    }
    CreateTableRequest {
        schema: TableSchema = (message, required, tag = 1),
        split_keys: Vec<Vec<u8>> = (bytes, repeated, tag = 2),
    }
    Procedure {
        id: u64 = (uint64, required, tag = 1),
    }
    Failure {
        class: String = (string, required, tag = 1),
        message: String = (string, required, tag = 2),
    }
    ForeignFailure {
        failure: Failure = (message, required, tag = 2),
    }
    ProcedureResult {
        state: i32 = (int32, required, tag = 1),
        exception: Option<ForeignFailure> = (message, optional, tag = 5),
    }
    LiveServer {
        server: ServerName = (message, required, tag = 1),
    }
    ClusterStatus {
        servers: Vec<LiveServer> = (message, repeated, tag = 2),
    }
    ClusterStatusResponse {
        status: ClusterStatus = (message, required, tag = 1),
    }
    MoveRequest {
        region: RegionSpecifier = (message, required, tag = 1),
        destination: ServerName = (message, required, tag = 2),
    }
    SplitRequest {
        region: RegionInfo = (message, required, tag = 1),
        row: Vec<u8> = (bytes, required, tag = 2),
    }
    RegionRequest {
        region: RegionSpecifier = (message, required, tag = 1),
        option: Option<bool> = (bool, optional, tag = 2),
    }
    RegionStatus {
        compaction: i32 = (int32, required, tag = 2),
    }
}
