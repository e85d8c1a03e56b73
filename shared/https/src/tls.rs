//! Verifies a server's certificate, by its authority or by its fingerprint.

use std::{fs, sync::Arc};

use driftless_site::{Fingerprint, Trust};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{
        CryptoProvider, WebPkiSupportedAlgorithms,
        ring::{self, kx_group},
        verify_tls13_signature_with_raw_key,
    },
    pki_types::{CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime, pem::PemObject},
};
use sha2::{Digest, Sha256};
use webpki::{RawPublicKeyEntity, anchor_from_trusted_cert};

/// The TLS settings for a site, or for AWS. The error says why the authorities cannot be used.
pub fn config(trust: &Trust) -> Result<ClientConfig, String> {
    #[expect(deprecated, reason = "ring keeps the binary small, and so the cold start short")]
    let defaults = ring::default_provider();
    // The first is offered unasked. The default, P-384, is far slower, and FIPS endpoints would
    // answer X25519 with another round trip.
    let kx_groups = vec![kx_group::SECP256R1, kx_group::X25519, kx_group::SECP384R1];
    let provider = Arc::new(CryptoProvider { kx_groups, ..defaults });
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
        let key = public_key(certificate)?;
        let key = RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(it, _)| *it == signature.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        match algorithms.any(|it| key.verify_signature(*it, message, signature.signature()).is_ok())
        {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// A self-signed certificate is often of X.509 version 1, which only the parser of authorities
/// reads. That gives the key without its DER header.
fn public_key(certificate: &CertificateDer<'_>) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    const SEQUENCE: u8 = 0x30;
    let anchor =
        anchor_from_trusted_cert(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let key = anchor.subject_public_key_info.as_ref();
    let length = u16::try_from(key.len()).map_err(|_| CertificateError::BadEncoding)?;
    let header: &[u8] = match length.to_be_bytes() {
        [0, low @ ..0x80] => &[SEQUENCE, low],
        [0, low] => &[SEQUENCE, 0x81, low],
        [high, low] => &[SEQUENCE, 0x82, high, low],
    };
    Ok([header, key].concat().into())
}
