//! Verifies a site's certificate, by its authority or by its fingerprint.

use std::{fs, sync::Arc};

use driftless_site::{Fingerprint, Trust};
use rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use sha2::{Digest, Sha256};

pub fn config(trust: &Trust) -> Result<ClientConfig, String> {
    #[expect(deprecated, reason = "the SDK uses ring too, and a second library would double it")]
    let provider = Arc::new(ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = match trust {
        Trust::System => {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            builder.with_root_certificates(roots)
        }
        Trust::Ca(pem) => builder
            .with_root_certificates(roots(pem.as_bytes()).map_err(|why| format!("`ca`: {why}"))?),
        Trust::CaFile(path) => {
            let roots = fs::read(path).map_err(|error| error.to_string()).and_then(|it| roots(&it));
            builder
                .with_root_certificates(roots.map_err(|why| format!("{}: {why}", path.display()))?)
        }
        Trust::Pinned(fingerprint) => {
            let pin = Pin { fingerprint: fingerprint.clone(), algorithms };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(pin))
        }
    };
    Ok(builder.with_no_client_auth())
}

pub fn explain(refusal: &Error) -> String {
    match refusal {
        Error::General(why) => why.clone(),
        Error::InvalidCertificate(why) => format!(
            "its certificate is not trusted ({why}); give its authority as `ca` or `ca_file`, or \
             pin it with `fingerprint`"
        ),
        other => format!("TLS failed: {other}"),
    }
}

fn roots(pem: &[u8]) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_slice_iter(pem) {
        let certificate = certificate.map_err(|error| error.to_string())?;
        roots.add(certificate).map_err(|error| error.to_string())?;
    }
    if roots.is_empty() { Err("it holds no certificate".into()) } else { Ok(roots) }
}

/// The handshake's signature still has to prove that the server holds the certificate's key.
#[derive(Debug)]
struct Pin {
    fingerprint: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pin {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let seen = Fingerprint(Sha256::digest(certificate).into());
        if seen == self.fingerprint {
            return Ok(ServerCertVerified::assertion());
        }
        Err(Error::General(format!(
            "its certificate has the fingerprint {seen}, not the pinned one"
        )))
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
