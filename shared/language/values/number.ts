/** A number as Terraform has it: binary floating point with 512 bits. */
export type BigFloat = { readonly mantissa: bigint; readonly exponent: number };
