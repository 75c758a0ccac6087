/** The kind, without its cloud, that an RBAC policy's `object_type` stands for. */
export const sharedKind = (type: string): string => (type === 'subnetpool' ? 'subnet_pool' : type);
