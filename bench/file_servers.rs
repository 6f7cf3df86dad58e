//! Starts private S3, SFTP and FTPS servers, prints a connection to each as one line of JSON, and keeps them up until
//! its input ends.

use rowcrew_servers::{Ftp, S3, Sftp, Tls};

fn main() -> std::io::Result<()> {
    let (s3, sftp, ftp) = (S3::start(), Sftp::start(), Ftp::start(Tls::Starttls));
    let connections = serde_json::json!({
        "S3": {
            "type": "s3", "endpoint": format!("http://127.0.0.1:{}", s3.port()), "bucket": S3::BUCKET,
            "access_key_id": S3::ACCESS_KEY, "secret_access_key": S3::SECRET_KEY,
        },
        "SFTP": {
            "type": "sftp", "host": "127.0.0.1", "port": sftp.port(), "host_key": sftp.host_key("ed25519"),
            "username": Sftp::USER, "password": Sftp::PASSWORD,
        },
        "FTPS": {
            "type": "ftp", "host": "127.0.0.1", "port": ftp.port(), "password": Ftp::PASSWORD, "ca_file": ftp.ca_file(),
        },
    });
    println!("{connections}");
    std::io::copy(&mut std::io::stdin(), &mut std::io::sink()).map(drop)
}
