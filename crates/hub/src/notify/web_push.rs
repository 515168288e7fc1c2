//! Web Push: the message is encrypted for one browser (RFC 8291), and signed as this hub's (RFC 8292).

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use janus_protocol::page::Subscription;
use janus_protocol::{Environment, Secret, plain_line};
use jiff::Timestamp;
use p256::PublicKey;
use p256::ecdsa::signature::Signer;
use p256::ecdsa::{Signature, SigningKey};
use serde_json::json;
use sha2::{Digest, Sha256};
use url::Url;

use super::{Call, Cause, transport};
use crate::access::Access;

const MAX_SUBSCRIPTIONS: usize = 20;
const MAX_ENDPOINT_BYTES: usize = 4 << 10;
const MAX_NAME_CHARS: usize = 60;
const SIGNATURE_SECONDS: i64 = 12 * 3600;
/// A push service keeps a message this long for a phone that is off.
const KEEP_SECONDS: u32 = 24 * 3600;
/// Apple refuses a sender whose contact is at `localhost`.
const NO_CONTACT: &str = "mailto:janus@example.com";

/// Returns the key with which a browser subscribes.
pub async fn public_key(access: &Access) -> Result<String> {
    Ok(encode_public(&signing_key(access).await?))
}

fn encode_public(key: &SigningKey) -> String {
    BASE64.encode(key.verifying_key().to_encoded_point(false))
}

async fn signing_key(access: &Access) -> Result<SigningKey> {
    let seed = match access.push().await.key {
        Some(seed) => seed,
        None => {
            access.change_push(|push| push.key.get_or_insert_with(Secret::random).clone()).await?
        }
    };
    Ok(SigningKey::from_slice(&Sha256::digest(seed.expose()))?)
}

pub async fn subscribe(access: &Access, mut subscription: Subscription) -> Result<()> {
    endpoint_of(&subscription)?;
    encrypt(&subscription, Vec::new())?;
    subscription.name = plain_line(&subscription.name).chars().take(MAX_NAME_CHARS).collect();
    let adding = access.change_push(|push| {
        push.subscriptions.retain(|other| other.endpoint != subscription.endpoint);
        ensure!(
            push.subscriptions.len() < MAX_SUBSCRIPTIONS,
            "{MAX_SUBSCRIPTIONS} browsers get pushes already. Remove one in Settings."
        );
        push.subscriptions.push(subscription);
        Ok(())
    });
    adding.await?
}

pub async fn unsubscribe(access: &Access, endpoint: &str) -> Result<()> {
    access.change_push(|push| push.subscriptions.retain(|other| other.endpoint != endpoint)).await
}

fn endpoint_of(subscription: &Subscription) -> Result<Url> {
    let is_safe = |url: &Url| {
        url.scheme() == "https" || url.scheme() == "http" && url.host_str() == Some("127.0.0.1")
    };
    let url = Url::parse(&subscription.endpoint).ok().filter(is_safe);
    url.filter(|url| url.as_str().len() <= MAX_ENDPOINT_BYTES)
        .context("The browser named no push service that Janus can use.")
}

fn encrypt(subscription: &Subscription, message: Vec<u8>) -> Result<Vec<u8>> {
    let decode = |text: &str| BASE64.decode(text.trim_end_matches('=')).ok();
    let key =
        decode(&subscription.p256dh).and_then(|bytes| PublicKey::from_sec1_bytes(&bytes).ok());
    let auth = decode(&subscription.auth).and_then(|bytes| <[u8; 16]>::try_from(bytes).ok());
    let (key, auth) = key.zip(auth).context("The browser gave keys that are not valid.")?;
    Ok(web_push_native::encrypt(message, &key, &auth.into())?)
}

/// `origin` is that of the dashboard, if it has one that others can reach.
pub(super) async fn send(
    access: &Access,
    subscription: &Subscription,
    origin: Option<&str>,
    call: &Call,
    environment: &Environment,
) -> Result<()> {
    let (endpoint, key) = (endpoint_of(subscription)?, signing_key(access).await?);
    let claims = json!({
        "aud": endpoint.origin().ascii_serialization(),
        "exp": Timestamp::now().as_second() + SIGNATURE_SECONDS,
        "sub": origin.filter(|origin| origin.starts_with("https:")).unwrap_or(NO_CONTACT),
    });
    let parts = [json!({"typ": "JWT", "alg": "ES256"}), claims];
    let token = parts.map(|part| BASE64.encode(part.to_string())).join(".");
    let signature: Signature = key.sign(token.as_bytes());
    let signature = BASE64.encode(signature.to_bytes());
    let headers = [
        format!("Authorization: vapid t={token}.{signature}, k={}", encode_public(&key)),
        "Content-Encoding: aes128gcm".into(),
        "Content-Type: application/octet-stream".into(),
        format!("TTL: {KEEP_SECONDS}"),
        format!("Urgency: {}", if call.event == Cause::Request { "high" } else { "normal" }),
    ];
    let tag = call.id.map_or("test".into(), String::from);
    let message =
        json!({"title": call.title, "body": call.body, "tag": tag, "route": call.route()});
    let body = encrypt(subscription, message.to_string().into())?;
    match transport::post(&endpoint, &headers, &body, environment).await? {
        200..300 => Ok(()),
        404 | 410 => {
            unsubscribe(access, &subscription.endpoint).await?;
            bail!("that browser takes no more pushes. Turn them on again in its Settings")
        }
        status => bail!("its push service answered with status {status}"),
    }
}
