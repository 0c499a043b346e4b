//! Every error leaves as RFC 9457 `application/problem+json`, the framework's own rejections too.

use agentwire_protocol::api::Problem;
use axum::{
    Json,
    extract::{
        rejection::{BytesRejection, JsonRejection, PathRejection, QueryRejection},
        ws::rejection::WebSocketUpgradeRejection,
    },
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

use crate::error::{Code, Error, Extra};

/// A parser's message can quote the input, which may be huge.
const MAX_DETAIL_BYTES: usize = 2000;

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (number, name) = self.code.status_and_name();
        let status = StatusCode::from_u16(number).expect("every code has a valid status");
        if status.is_server_error() && !matches!(self.code, Code::Draining | Code::RunnerPending) {
            tracing::error!(code = name, "{self}");
        }
        let mut headers = header::HeaderMap::new();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/problem+json"));
        if status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        let mut problem = Problem {
            title: status.canonical_reason().unwrap_or_default().to_owned(),
            status: number,
            code: name.to_owned(),
            detail: shortened(self.detail),
            request: None,
        };
        match self.extra {
            Some(Extra::StandingOutcome(request)) => problem.request = Some(request),
            Some(Extra::RetryAfterSeconds(seconds)) => drop(headers.insert(header::RETRY_AFTER, seconds.into())),
            Some(Extra::Cause(_)) | None => {}
        }
        (status, headers, Json(problem)).into_response()
    }
}

/// The middle goes, since the cause may come before or after what is quoted.
fn shortened(mut detail: String) -> String {
    if detail.len() > MAX_DETAIL_BYTES {
        let half = MAX_DETAIL_BYTES / 2;
        detail.replace_range(detail.floor_char_boundary(half)..detail.ceil_char_boundary(detail.len() - half), "…");
    }
    detail
}

macro_rules! from_rejection {
    ($($rejection:ty),+) => {$(
        impl From<$rejection> for Error {
            fn from(rejection: $rejection) -> Self {
                rejected(rejection.status(), rejection.body_text())
            }
        }
    )+};
}

from_rejection!(BytesRejection, JsonRejection, PathRejection, QueryRejection, WebSocketUpgradeRejection);

fn rejected(status: StatusCode, detail: String) -> Error {
    match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            Error::new(Code::TooLarge, "The request's body is over this route's size limit.")
        }
        StatusCode::UNSUPPORTED_MEDIA_TYPE => Error::new(Code::UnsupportedMediaType, detail),
        StatusCode::UNPROCESSABLE_ENTITY => Error::invalid(detail),
        _ => Error::new(Code::MalformedRequest, detail),
    }
}
