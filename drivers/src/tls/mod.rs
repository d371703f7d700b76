//! TLS, on rustls.

mod driver;

use crate::{Conn, Layer};
use driver::Encrypted;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

/// TLS settings for one side, cheap to clone. Give them to a wheel's `driver`, at the start or in
/// mid-stream.
///
/// Output waits for the handshake, and a failed handshake is the wheel's error. A connection that
/// ends without TLS's own close is an [`UnexpectedEof`](io::ErrorKind::UnexpectedEof) error, not an
/// end of input, because its last bytes may have been cut off.
///
/// The cryptography is ring's, which has no post-quantum key exchange, unless the program has
/// installed another provider as rustls's default.
#[derive(Clone, Debug)]
pub struct Tls(Side);

#[derive(Clone, Debug)]
enum Side {
    Server(Arc<ServerConfig>),
    Client(Arc<ClientConfig>, ServerName<'static>),
}

/// Why TLS could not be set up.
#[derive(Debug)]
#[non_exhaustive]
pub enum TlsError {
    /// A file could not be read, or has no PEM section of the kind needed.
    File {
        /// The file.
        path: PathBuf,
        /// What it should hold.
        wanted: &'static str,
        /// What went wrong.
        error: pem::Error,
    },
    /// This is neither a DNS name nor an IP address.
    Name(String),
    /// The system has no trusted certificates.
    NoRoots,
    /// rustls refused the certificates or the key.
    Refused(rustls::Error),
}

impl fmt::Display for TlsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path, wanted, error } => {
                write!(f, "cannot read {wanted} from {}: {error}", path.display())
            }
            Self::Name(name) => write!(f, "{name:?} is not a host name"),
            Self::NoRoots => f.write_str("the system has no trusted certificates"),
            Self::Refused(error) => write!(f, "cannot use the certificate or key: {error}"),
        }
    }
}

impl std::error::Error for TlsError {}

impl From<rustls::Error> for TlsError {
    fn from(error: rustls::Error) -> Self {
        Self::Refused(error)
    }
}

impl Tls {
    /// The server's side, from PEM files: its certificate followed by the rest of the chain, and its key.
    pub fn server(chain: impl AsRef<Path>, key: impl AsRef<Path>) -> Result<Self, TlsError> {
        let key = read_pem::<PrivateKeyDer>(key.as_ref(), "a private key")?.swap_remove(0);
        let config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        let chain = read_pem(chain.as_ref(), "a certificate")?;
        Ok(Self::server_with(config.with_no_client_auth().with_single_cert(chain, key)?))
    }

    /// The client's side. The server must prove to be `host`, by the system's trusted certificates.
    /// Those are read from disk once.
    pub fn client(host: &str) -> Result<Self, TlsError> {
        static ROOTS: OnceLock<Arc<RootCertStore>> = OnceLock::new();
        let roots = ROOTS.get_or_init(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Arc::new(roots)
        });
        if roots.is_empty() { Err(TlsError::NoRoots) } else { Self::verifying(host, roots.clone()) }
    }

    /// Like [`client`](Self::client), but trusts only the authorities in a PEM file.
    pub fn client_trusting(host: &str, authorities: impl AsRef<Path>) -> Result<Self, TlsError> {
        let mut roots = RootCertStore::empty();
        for authority in read_pem::<CertificateDer>(authorities.as_ref(), "a certificate")? {
            roots.add(authority)?;
        }
        Self::verifying(host, Arc::new(roots))
    }

    /// The server's side, from any rustls configuration.
    pub fn server_with(config: impl Into<Arc<ServerConfig>>) -> Self {
        Self(Side::Server(config.into()))
    }

    /// The client's side, from any rustls configuration.
    pub fn client_with(host: &str, config: impl Into<Arc<ClientConfig>>) -> Result<Self, TlsError> {
        let name = ServerName::try_from(host).map_err(|_| TlsError::Name(host.into()))?;
        Ok(Self(Side::Client(config.into(), name.to_owned())))
    }

    fn verifying(host: &str, roots: Arc<RootCertStore>) -> Result<Self, TlsError> {
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?;
        Self::client_with(host, config.with_root_certificates(roots).with_no_client_auth())
    }
}

/// Named, because rustls's own look-up panics when a program has enabled two providers.
#[expect(deprecated, reason = "ring builds in seconds; a program can install another provider")]
fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default().cloned().unwrap_or_else(|| Arc::new(ring::default_provider()))
}

/// Returns at least one.
fn read_pem<T: PemObject>(path: &Path, wanted: &'static str) -> Result<Vec<T>, TlsError> {
    let parse = |bytes: Vec<u8>| {
        // A byte order mark would hide the first section, and so the leaf of a chain.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
        let sections: Vec<T> = T::pem_slice_iter(bytes).collect::<Result<_, _>>()?;
        if sections.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(sections) }
    };
    let sections = std::fs::read(path).map_err(pem::Error::Io).and_then(parse);
    sections.map_err(|error| TlsError::File { path: path.into(), wanted, error })
}

impl Layer for Tls {
    fn wrap(self, conn: Conn) -> io::Result<Conn> {
        let session = match self.0 {
            Side::Server(config) => ServerConnection::new(config).map(Into::into),
            Side::Client(config, name) => ClientConnection::new(config, name).map(Into::into),
        };
        Ok(Conn::new(Encrypted::new(conn, session.map_err(io::Error::other)?)))
    }
}
