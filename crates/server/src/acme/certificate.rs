//! A certificate chain with its key, and when it is due.

use std::sync::Arc;

use agentwire_protocol::api::Timestamp;
use anyhow::Context;
use rustls::{
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use yasna::{ASN1Result, BERReader, Tag, tags::TAG_UTCTIME};

pub struct Certificate {
    pub served: Arc<CertifiedKey>,
    /// With a third of its life left, which leaves time for an outage whether it lasts six days or ninety.
    pub renew_at: Timestamp,
    pub expires_at: Timestamp,
}

impl Certificate {
    pub fn from_pem(pem: &str) -> anyhow::Result<Self> {
        let chain = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
        let served =
            CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(pem.as_bytes())?, &default_provider())?;
        let (from, until) = validity(served.end_entity_cert()?)?;
        let time = |seconds| Timestamp::from_timestamp(seconds, 0).context("a date is out of range");
        Ok(Self { served: served.into(), renew_at: time(until - (until - from) / 3)?, expires_at: time(until)? })
    }
}

/// In Unix seconds. The layout is that of RFC 5280, section 4.1.
fn validity(certificate: &[u8]) -> ASN1Result<(i64, i64)> {
    /// The serial number, the signature's algorithm and the issuer.
    const FIELDS_BEFORE: usize = 3;
    let fields = |der: &[u8]| yasna::parse_der(der, |reader| reader.collect_sequence_of(|field| field.read_der()));
    let missing = || yasna::ASN1Error::new(yasna::ASN1ErrorKind::Eof);
    let signed = fields(fields(certificate)?.first().ok_or_else(missing)?)?;
    let is_version = |field: &&Vec<u8>| {
        yasna::parse_der(field, |it| it.read_tagged_der()).is_ok_and(|it| it.tag() == Tag::context(0))
    };
    let validity = signed.iter().skip_while(is_version).nth(FIELDS_BEFORE).ok_or_else(missing)?;
    yasna::parse_der(validity, |reader| reader.read_sequence(|pair| Ok((seconds(pair.next())?, seconds(pair.next())?))))
}

fn seconds(reader: BERReader<'_, '_>) -> ASN1Result<i64> {
    Ok(match reader.lookahead_tag()? {
        TAG_UTCTIME => reader.read_utctime()?.datetime().unix_timestamp(),
        _ => reader.read_generalized_time()?.datetime().unix_timestamp(),
    })
}

#[cfg(test)]
mod tests {
    use rcgen::{CertificateParams, KeyPair, date_time_ymd};

    use super::*;

    #[test]
    fn renewal_is_due_with_a_third_left_and_a_foreign_key_is_refused() {
        let (mut params, key) = (CertificateParams::default(), KeyPair::generate().unwrap());
        // Dates from 2050 on are written in another form.
        (params.not_before, params.not_after) = (date_time_ymd(2049, 12, 1), date_time_ymd(2050, 3, 1));
        let chain = params.self_signed(&key).unwrap().pem();

        let certificate = Certificate::from_pem(&format!("{chain}{}", key.serialize_pem())).unwrap();
        assert_eq!(certificate.renew_at.to_string(), "2050-01-30 00:00:00 UTC");
        assert_eq!(certificate.expires_at.to_string(), "2050-03-01 00:00:00 UTC");
        assert!(Certificate::from_pem(&(chain + &KeyPair::generate().unwrap().serialize_pem())).is_err());
    }
}
