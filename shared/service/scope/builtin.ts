import { closed, type Provider } from './rules.ts';

// These kinds reach nothing outside their stack, and their schemas bound the work that they take.

const TEXT = 'length upper lower numeric special min_upper min_lower min_numeric min_special override_special';
const FILE = 'filename content content_base64 source file_permission directory_permission';
const HOLDER = `private_key_pem dns_names ip_addresses uris subject.common_name subject.country subject.email_address
  subject.locality subject.organization subject.organizational_unit subject.postal_code subject.province
  subject.serial_number subject.street_address`;
const TERMS =
  'validity_period_hours early_renewal_hours allowed_uses is_ca_certificate max_path_length set_subject_key_id';

export const BUILTIN: Provider = {
  everywhere: { plain: 'keepers triggers', rules: {} },
  lookupPlace: [],
  isInReach: () => true,
  kinds: {
    local_file: { plain: `${FILE} sensitive_content` },
    local_sensitive_file: { plain: FILE },
    null_resource: {},
    null_data_source: {},
    terraform_data: { plain: 'input triggers_replace' },
    random_bytes: { plain: 'length' },
    random_id: { plain: 'byte_length prefix' },
    random_integer: { plain: 'min max seed' },
    random_password: { plain: TEXT },
    random_pet: { plain: 'length prefix separator' },
    random_shuffle: { plain: 'input result_count seed' },
    random_string: { plain: TEXT },
    random_uuid: {},
    cloudinit_config: {
      plain: 'gzip base64_encode boundary part.content part.content_type part.filename part.merge_type',
    },
    template_file: { plain: 'template vars' },
    time_offset: {
      plain: 'base_rfc3339 offset_years offset_months offset_days offset_hours offset_minutes offset_seconds',
    },
    time_rotating: {
      plain: 'rfc3339 rotation_rfc3339 rotation_years rotation_months rotation_days rotation_hours rotation_minutes',
    },
    time_sleep: { plain: 'create_duration destroy_duration' },
    time_static: { plain: 'rfc3339' },
    tls_cert_request: { plain: HOLDER },
    tls_locally_signed_cert: { plain: `cert_request_pem ca_cert_pem ca_private_key_pem ${TERMS}` },
    tls_private_key: {
      plain: 'algorithm ecdsa_curve',
      rules: {
        rsa_bits: closed('is above 4096, and such a key may take a minute to make', (bits) => Number(bits) <= 4096),
      },
    },
    tls_public_key: {},
    tls_self_signed_cert: { plain: `${HOLDER} ${TERMS} set_authority_key_id` },
  },
};
