//! Any bytes are read as a request or refused, and a request that was read can be written and read again.

#![no_main]

use skiff_fuzz::grpc::protobuf::{decode, encode, signature};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for method in ["Update", "Sync", "PodLogs", "ServerSideDiff"] {
        let message = signature(&format!("application.ApplicationService/{method}")).unwrap().request;
        if let Ok(request) = decode(message, bytes) {
            decode(message, &encode(message, &request).unwrap()).unwrap();
        }
    }
});
